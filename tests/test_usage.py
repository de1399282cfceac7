"""Calls and tokens, against each model's own account. The models here test control flow only."""

import json
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import pytest

import nsplan
from nsplan.domains import open_domain
from nsplan.errors import ModelError
from nsplan.evaluation import Report, sweep
from nsplan.evaluation.suites.counting import Counting
from nsplan.evaluation.suites.search import House
from nsplan.events import Usage
from nsplan.models import Cached, OpenAI, Recorded, Reply, Sample, Scripted
from nsplan.planners import MCTS, Decompose, Direct, Race, Search
from nsplan.worlds import SymbolicWorld, warehouse
from tests.compatibility.stored import ACTIONS, Letters
from tests.learning.test_drafting import reply as lamp_domain
from tests.models.stub import ask, says

PATIENCE = 20
PROBLEM = nsplan.parse(
    open_domain("blocksworld").domain,
    """(define (problem p) (:domain blocksworld) (:objects a b - block)
      (:init (on-table a) (on-table b) (clear a) (clear b) (arm-empty)) (:goal (on b a)))""",
)
PLAN = str(nsplan.solve(PROBLEM, Search()).plan)
WORDS = "Could you get b up on a for me?"
KNOWN = {"domain": "blocksworld", "objects": dict(PROBLEM.objects), "facts": PROBLEM.sorted_init}
ENTRY = {"sentence": 1, "kind": "goal", "words": "get b up on a", "facts": ["(on b a)"], "note": ""}
READING = json.dumps({"objects": [], "unsaid": [], "entries": [ENTRY]})


def paid(calls):
    return Usage(calls, 100 * calls, 7 * calls, 0, calls, 100 * calls, 7 * calls)


class Priced:
    """Gives its answers in order, and repeats the last. An answer may be a function."""

    name = fingerprint = "priced"

    def __init__(self, *answers):
        self.answers, self.calls = list(answers), 0

    def complete(self, request):
        self.calls += 1
        answer = self.answers.pop(0) if self.answers[1:] else self.answers[0]
        return Reply((Sample(answer() if callable(answer) else answer),) * request.samples, 100, 7)

    @property
    def account(self):
        assert self.calls
        return paid(self.calls)


def run(model, **options):
    return nsplan.run(WORDS, SymbolicWorld(PROBLEM), domain="blocksworld", model=model, **options)


def fail():
    raise ModelError("the line went dead")


class InItsOwnThread:
    def __init__(self, planner):
        self.planner = planner

    def solve(self, problem, budget):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(self.planner.solve, problem, budget).result()


class GivingUp:
    def solve(self, problem, budget):
        return nsplan.Result(nsplan.Status.GAVE_UP)


def raced(model):
    return Race(GivingUp(), Direct(model))


def coded(model):
    world = SymbolicWorld(PROBLEM)
    steps = iter(nsplan.solve(PROBLEM, Search()).plan)
    skills = nsplan.CodedSkills({"go_on": lambda: world.step(next(steps))}, world.observe, model=model)
    return nsplan.execute(PROBLEM, skills, PLAN)


def corrected(model):
    said = iter(["I mean b.", "yes"])
    return run(model, confirm=lambda _: next(said))


def zero_shot(model):
    shown = ["Task: Call the lift\nStep 1: press as"]
    return nsplan.zero_shot_plan("Ring", ACTIONS, shown, model=model, embedder=Letters(), published=True)


def search(model):
    goal, house = "(exists (?m - mug) (in ?m place1))", House(4, {"mug1": "place3"})
    likely = nsplan.common_sense(model)
    return nsplan.run(goal, house, model=Scripted([]), likely=lambda kind, place: likely(kind, place))


ENTRY_POINTS = {
    "formulate": (["?", READING], lambda m: nsplan.formulate(WORDS, model=m, **KNOWN)),
    "plan": ([READING, PLAN], lambda m: nsplan.plan(WORDS, model=m, planner=Direct(m), **KNOWN)),
    "not understood": (["?"], lambda m: nsplan.plan(WORDS, model=m, **KNOWN)),
    "rejected plans": (["?"], lambda m: nsplan.solve(PROBLEM, Direct(m, repairs=2))),
    "MCTS": ([PLAN], lambda m: nsplan.solve(PROBLEM, MCTS(m))),
    "subgoals": (["(on b a)"], lambda m: nsplan.solve(PROBLEM, Decompose(Search(), model=m))),
    "race": ([PLAN], lambda m: nsplan.solve(PROBLEM, raced(m))),
    "thread": ([PLAN], lambda m: nsplan.solve(PROBLEM, InItsOwnThread(Direct(m)))),
    "zero-shot": (["press cv", ""], zero_shot),
    "draft": (["?", lamp_domain()], lambda m: nsplan.draft_domain("Lamps.", ["switch_on(lamp)"], model=m)),
    "refine": (
        [PLAN],
        lambda m: nsplan.refine_domain(PROBLEM, lambda: SymbolicWorld(PROBLEM), planner=Direct(m)),
    ),
    "warehouse": (["?"], lambda m: warehouse.read_task("Shift the crate, and mind the rules.", model=m)),
    "execute": ([PLAN], lambda m: nsplan.execute(PROBLEM, SymbolicWorld(PROBLEM), planner=raced(m))),
    "run": ([READING], run),
    "run, not understood": (["?"], run),
    "corrected": ([READING], corrected),
    "monologue": ([READING, "done"], lambda m: nsplan.monologue(WORDS, SymbolicWorld(PROBLEM), model=m)),
    "coded skills": (["import os", "go_on()"], coded),
    "common sense": (["yes"], search),
}


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_each_entry_point_agrees_with_the_model(name):
    answers, call = ENTRY_POINTS[name]
    outcome = call(model := Priced(*answers))
    assert outcome.usage == model.account
    if hasattr(outcome, "to_json"):
        assert json.loads(outcome.to_json())["usage"] == asdict(model.account)


def test_a_formulation_has_the_cost_of_the_reading_alone():
    result = nsplan.plan(WORDS, model=(reader := Priced(READING)), planner=Direct(Priced(PLAN)), **KNOWN)
    assert result.solved and result.formulation.usage == reader.account == result.usage - paid(1)
    assert pickle.loads(pickle.dumps(result)).usage == result.usage
    episode = run(reader := Priced(READING), planner=Direct(Priced(PLAN)))
    assert episode.success and episode.formulation.usage == reader.account == episode.usage - paid(1)


def test_the_loser_of_a_race_counts():
    asked = threading.Event()

    class Waiting:
        def solve(self, problem, budget):
            assert asked.wait(PATIENCE)
            return Search().solve(problem, budget)

    result = nsplan.solve(PROBLEM, Race(Waiting(), Direct(Priced(lambda: asked.set() or "?"))))
    assert result.solved and result.usage == paid(1)


def test_calls_at_once_keep_their_sums_apart():
    both = threading.Barrier(2, timeout=PATIENCE)

    def solve(repairs):
        def meet():
            both.wait()
            return "?"

        return nsplan.solve(PROBLEM, Direct(Priced(meet, meet, "?"), repairs=repairs)).usage

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(solve, [1, 4])) == [paid(2), paid(5)]


def as_function(model):
    return lambda prompt: model.complete(ask(prompt)).text


@pytest.mark.parametrize("wrap", [lambda model: model, Counting, as_function])
def test_a_replay_is_told_from_a_paid_call_through_any_wrapper(wrap, tmp_path):
    def usage(model):
        return nsplan.solve(PROBLEM, Direct(wrap(model))).usage

    assert usage(Cached(Cached(Counting(Priced(PLAN)), tmp_path / "inner"), tmp_path)) == paid(1)
    assert usage(Recorded("priced", tmp_path)) == Usage(1, 100, 7)
    assert usage(Cached(Cached(Counting(Priced(PLAN)), tmp_path / "inner"), tmp_path / "new")) == Usage(
        1, 100, 7
    )


def test_tokens_that_are_not_reported_are_not_shown_as_none_spent():
    usage = nsplan.solve(PROBLEM, Direct(lambda prompt: PLAN)).usage
    assert usage == Usage(calls=1, unreported_calls=1, paid_calls=1)
    assert str(usage) == "1 model call, tokens unknown for 1"
    assert str(usage + Usage(1, 100, 7)) == "2 model calls, 100+7 tokens, tokens unknown for 1, 1 replayed"
    assert nsplan.solve(PROBLEM, Search()).usage == Usage()


def test_an_error_has_what_was_spent_until_then(tmp_path):
    for call in (run, lambda model: nsplan.plan(WORDS, model=model, **KNOWN)):
        with pytest.raises(ModelError) as caught:
            call(Priced("?", fail))
        assert caught.value.usage == replace(paid(1), calls=2, paid_calls=2, unreported_calls=1)
    with pytest.raises(ModelError, match="no recording") as caught:
        nsplan.solve(PROBLEM, Direct(Recorded("priced", tmp_path)))
    assert caught.value.usage.paid_calls == 0


def served(stub):
    return OpenAI("tiny", base_url=f"{stub.url}/v1", api_key="none")


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_reply_that_was_cut_off_counts(is_cached, stub, tmp_path):
    model = Cached(served(stub), tmp_path) if is_cached else served(stub)
    stub.answers = [says("(pick", reason="length")]
    usage = nsplan.solve(PROBLEM, Decompose(Search(), model=model)).usage
    assert usage == Usage(1, 7, 3, 0, 1, 7, 3) and len(stub.calls) == 1


def test_the_command_line(stub, monkeypatch):
    stub.answers = [says("?")]
    monkeypatch.setenv("OPENAI_BASE_URL", f"{stub.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    words = ["plan", "blocksworld", "--text", WORDS, "--model", "openai:tiny", "--json"]
    ended = subprocess.run([sys.executable, "-m", "nsplan", *words], capture_output=True, check=False)
    usage = json.loads(ended.stdout)["usage"]
    assert usage["prompt_tokens"] == 7 * usage["calls"] == 7 * len(stub.calls) > 0


def test_a_resumed_episode_and_its_log_have_the_whole_sum(tmp_path):
    world, stop, model, log = SymbolicWorld(PROBLEM), threading.Event(), Priced(READING), tmp_path / "log"
    likely = nsplan.common_sense(adviser := Priced("yes"))
    options = {"domain": "blocksworld", "model": model, "log": log}

    def veto(step):
        likely("block", step.name)

    first = nsplan.run(
        WORDS, world, stop=stop, on_event=lambda e: e.stage == "plan" and stop.set(), **options
    )
    assert first.status == "stopped" and nsplan.Episode.load(log).usage == first.usage == model.account
    episode = nsplan.run(WORDS, world, resume=first, veto=veto, **options)
    assert episode.success
    assert nsplan.Episode.load(log).usage == episode.usage == model.account + adviser.account
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:-2]))
    assert nsplan.Episode.load(log).usage == episode.usage


def test_a_call_that_a_stop_leaves_behind_counts():
    stop, release = threading.Event(), threading.Event()

    def slow():
        stop.set()
        release.wait(PATIENCE)
        return READING

    episode = run(Priced(slow), stop=stop)
    release.set()
    assert episode.status == "stopped" and episode.usage == Usage(calls=1, unreported_calls=1, paid_calls=1)


def test_each_turn_has_its_own_sum_and_the_conversation_has_all():
    talk = nsplan.Conversation(SymbolicWorld(PROBLEM), domain="blocksworld", model=(model := Priced(READING)))
    first = talk.say(WORDS)
    assert first.usage == model.account
    assert talk.say("(on a b)").usage == Usage()
    last = talk.submit(WORDS).result(PATIENCE)
    assert last.usage.calls and talk.usage == model.account == first.usage + last.usage


def test_orders_that_overlap_count_once():
    orders, model = [], Priced(READING)

    def join(event):
        if event.stage == "plan" and not orders:
            orders.append(talk.submit(WORDS))

    talk = nsplan.Conversation(SymbolicWorld(PROBLEM), domain="blocksworld", model=model, on_event=join)
    episode = talk.say(WORDS)
    joined = orders[0].result(PATIENCE)
    assert len(episode.orders) == 2 and talk.usage == episode.usage == model.account
    assert 0 < joined.formulation.usage.calls < joined.usage.calls


def twice(task, model):
    return all(nsplan.solve(task, Direct(model)).solved for _ in range(2))


def crashing(task, model):
    nsplan.solve(task, Direct(model))
    raise ValueError("a slip")


def elsewhere(task, model):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(nsplan.solve, task, Direct(model)).result()


@pytest.mark.parametrize("workers", [0, 1])
def test_sweep_rows(workers, tmp_path):
    methods = {"planner": Direct(Priced(PLAN)), "twice": twice, "crash": crashing, "elsewhere": elsewhere}
    methods |= {"none": Search(), "own": lambda task: {"success": True, "prompt_tokens": 5}}
    rows = sweep([PROBLEM], methods, [Priced(PLAN)], out=tmp_path / "rows", workers=workers).rows
    assert [row["model_calls"] for row in rows] == [row["paid_calls"] for row in rows] == [1, 2, 1, 1, 0, 0]
    assert [row["prompt_tokens"] for row in rows] == [100, 200, 100, 100, 0, 5]
    assert "crash" in rows[2] and Report.load(tmp_path / "rows").rows == rows
