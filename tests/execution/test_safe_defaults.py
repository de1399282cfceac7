"""What a robot does, and does not do, when nobody has set an option."""

import asyncio
import enum
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Literal, NamedTuple

import pytest

import nsplan
from nsplan import Observation, Outcome
from nsplan.execution.robot.interpreter import Program
from nsplan.execution.robot.outcomes import Unconfirmed, as_outcome
from nsplan.language.asking import Rejected
from nsplan.models import Scripted
from nsplan.planners import Search
from nsplan.worlds import SymbolicWorld

PUMP = nsplan.parse(
    """(define (domain pump) (:types pump) (:constants p - pump) (:predicates (full) (wet))
      (:action dose :parameters (?p - pump) :effect (and (full) (wet))))""",
    "(define (problem fill) (:domain pump) (:init) (:goal (full)))",
)
WORDS = {"domain": PUMP.domain, "phrases": {"full": "fill the tank"}, "planner": Search()}


def by_a_model(world, **controls):
    """It asks for the step again and again, with a question between."""
    model = Scripted([line for n in range(12) for line in ("dose p", f"ask: is {n} enough?")] + ["done"] * 9)
    return nsplan.monologue(
        "Fill.", world, domain=PUMP.domain, goal="(full)", model=model, ask=lambda _: "yes", **controls
    )


ENTRIES = {
    "execute": lambda world, **c: nsplan.execute(PUMP, world, planner=Search(), **c),
    "agents": lambda world, **c: nsplan.execute(PUMP, world, planner=Search(), agents="pump", **c),
    "async": lambda world, **c: asyncio.run(nsplan.execute_async(PUMP, world, planner=Search(), **c)),
    "run": lambda world, **c: nsplan.run("Fill the tank.", world, **WORDS, **c),
    "conversation": lambda world, **c: nsplan.Conversation(world, **WORDS, **c).say("Fill the tank."),
    "monologue": by_a_model,
}


@pytest.fixture(params=ENTRIES)
def act(request):
    return ENTRIES[request.param]


class Pump:
    def __init__(self, result, shows=()):
        self.result, self.shows, self.doses = result, shows, 0

    def observe(self):
        return Observation(self.shows if self.doses else [])

    def step(self, step):
        self.doses += 1
        if isinstance(self.result, Exception):
            raise self.result
        return self.result


@pytest.mark.parametrize("retries", [0, 1, 4, None])
@pytest.mark.parametrize(("result", "shows"), [(False, []), (True, []), (True, ["(wet)"])])
def test_retries_bounds_all_tries_and_giving_up_is_no_proof(act, retries, result, shows):
    pump = Pump(result, shows)
    episode = act(pump, **({} if retries is None else {"retries": retries}))
    assert (pump.doses, episode.status) == (9 if retries is None else retries + 1, "gave-up")


def test_a_step_that_has_worked_gets_its_tries_again():
    problem = nsplan.parse(
        "(define (domain d) (:functions (n)) (:action add :effect (increase (n) 1)))",
        "(define (problem p) (:domain d) (:init (= (n) 0)) (:goal (>= (n) 6)))",
    )
    results = iter([False, True] * 6)
    world = nsplan.Skills({"add": lambda: next(results)})
    assert nsplan.execute(problem, world, ["(add)"] * 6, retries=1).success


def test_a_dead_end_is_still_proved_after_a_step_was_given_up():
    problem = nsplan.parse(
        """(define (domain d) (:predicates (whole) (held) (served))
          (:action grasp :effect (held)) (:action serve :precondition (and (held) (whole))
            :effect (and (served) (not (whole)))))""",
        "(define (problem p) (:domain d) (:init (whole)) (:goal (served)))",
    )
    facts = ["(whole)"]
    world = nsplan.Skills({"grasp": lambda: facts.clear() or False, "serve": print}, lambda: facts)
    assert nsplan.execute(problem, world, retries=0, planner=Search()).status == "unreachable"


@pytest.mark.parametrize(("retries", "doses"), [(0, 1), (2, 3), (8, 9)])
def test_repairs_of_code_count_as_tries_if_they_call_a_primitive(retries, doses):
    given = []

    def squirt():
        given.append(1)
        return False

    world = nsplan.CodedSkills([squirt], list, model=Scripted(["import os", "squirt()"] * 20))
    assert nsplan.execute(PUMP, world, retries=retries, planner=Search()).status == "gave-up"
    assert len(given) == doses


@pytest.mark.parametrize(
    "error", [TypeError(), AttributeError(), NameError(), KeyError(), ExceptionGroup("", [TypeError()])]
)
def test_a_programming_error_is_raised_with_its_traceback(act, error):
    pump = Pump(error)
    with pytest.raises(type(error)) as caught:
        act(pump)
    assert pump.doses == 1 and caught.value.episode.status == "interrupted"
    assert caught.traceback[-1].name == "step"


def test_a_primitives_own_error_is_raised_and_the_models_goes_back_to_it():
    def checked(amount: float):
        return amount.millilitres

    def unchecked(amount):
        return amount.millilitres

    with pytest.raises(AttributeError):
        Program("f(1)", {"f": checked}, {}).run()
    with pytest.raises(Rejected, match="AttributeError"):
        Program("f(1)", {"f": unchecked}, {}).run()


Status = enum.IntEnum(
    "Status", "SUCCESS FAILURE STATUS_ABORTED PLANNING_FAILED NO_ERROR PARTIAL_SUCCESS RUNNING", start=0
)


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        (Status.SUCCESS, Outcome()),
        (Outcome(Status.SUCCESS), Outcome()),
        ({"status": "succeeded"}, Outcome()),
        (Status.FAILURE, Outcome(False, "FAILURE")),
        (Outcome(Status.FAILURE), Outcome(False, "FAILURE")),
        (Status.STATUS_ABORTED, Outcome(False, "STATUS_ABORTED")),
        (Status.PLANNING_FAILED, Outcome(False, "PLANNING_FAILED")),
        ((Status.FAILURE, "it slipped"), Outcome(False, "it slipped")),
        (SimpleNamespace(status=Status.FAILURE, message="it slipped"), Outcome(False, "it slipped")),
        ({"success": True, "status": "failed", "reason": "it slipped"}, Outcome(False, "it slipped")),
        ({"success": False, "status": "done", "error": "it slipped"}, Outcome(False, "it slipped")),
    ],
)
def test_a_status_is_read_both_ways_with_its_reason(result, outcome):
    assert as_outcome(result) == outcome


@pytest.mark.parametrize(
    "result", [Status.NO_ERROR, Status.PARTIAL_SUCCESS, [Status.SUCCESS, Status.FAILURE], ["ok", "failed"]]
)
def test_a_status_that_is_not_plain_is_not_guessed(result):
    assert isinstance(as_outcome(result), Unconfirmed)


@pytest.mark.parametrize(
    "handle",
    [SimpleNamespace(status=0, wait_for_result=print), threading.Thread(), Status.RUNNING],
)
def test_work_that_may_be_going_on_is_not_started_again(act, handle):
    pump = Pump(handle)
    episode = act(pump)
    assert (pump.doses, episode.status) == (1, "stopped") and "may still be running" in episode.reason


class Pose(NamedTuple):
    x: float
    y: float


@dataclass
class Grip:
    force: float


class Tool:
    pass


Speed = enum.Enum("Speed", {"SLOW": "slow"})


def call(annotation, code, got):
    def move(value: annotation):
        got.append(value)

    Program(
        code, {"move": move, "home": lambda: got.append("home"), "text": lambda: "fast"}, {"x": "a"}
    ).run()


@pytest.mark.parametrize(
    ("annotation", "written"),
    [
        *(
            (float, "'fast'"),
            (float, "True"),
            (float, "1e999"),
            (float, "x"),
            (bool, "'False'"),
            (int, "1.5"),
        ),
        *(("list[int]", "['1']"), (Literal["up"], "'down'"), ("Pose", "'a'"), (Pose, "(1, 'a')")),
        *((Tool, "'a'"), (Grip, "{'force': 'x'}"), (Iterable[int], "['a']"), (str, "None"), (Speed, "'x'")),
    ],
)
def test_a_wrong_argument_is_refused_before_anything_moves(annotation, written):
    got = []
    with pytest.raises(Rejected, match="value cannot be"):
        call(annotation, f"home()\nmove({written})", got)
    assert not got


def test_an_argument_that_is_known_only_later_is_checked_then():
    got = []
    with pytest.raises(Rejected, match="value cannot be 'fast'"):
        call(float, "move(text())", got)
    assert not got


@pytest.mark.parametrize(
    ("annotation", "written", "value"),
    [
        *((float, "2", 2.0), (str | None, "None", None), (tuple[int, int], "[1, 2]", (1, 2))),
        *((Pose | str, "(1, 2)", Pose(1, 2)), (Speed, "'slow'", Speed.SLOW), ("Unknown", "'a'", "a")),
        *((Iterable[int], "[1]", [1]), (Grip, "{'force': 1}", Grip(1))),
    ],
)
def test_a_fitting_argument_arrives_as_the_annotated_type(annotation, written, value):
    got = []
    call(annotation, f"move({written})", got)
    assert got == [value] and type(got[0]) is type(value)


def test_a_repeated_action_name_is_an_error_before_anything_moves():
    domain = """(define (domain twice) (:predicates (key) (done))
      (:action enter :precondition (key) :effect (done)) (:action enter :effect (done)))"""
    problem = nsplan.parse(domain, "(define (problem p) (:domain twice) (:init) (:goal (done)))")
    pump = Pump(True)
    with pytest.raises(nsplan.InputError, match="'enter' more than once"):
        nsplan.execute(problem, pump)
    with pytest.raises(nsplan.InputError, match="'enter' more than once"):
        nsplan.monologue("Enter.", pump, domain=problem.domain, model=Scripted(["enter"]))
    assert not pump.doses


def rover(battery, facts=""):
    return nsplan.parse(
        """(define (domain rover) (:predicates (there) (back) (charger)) (:functions (battery))
          (:action drive :effect (and (there) (decrease (battery) 10)))
          (:action return :precondition (there) :effect (and (back) (decrease (battery) 10)))
          (:action charge :precondition (charger) :effect (assign (battery) 100)))""",
        f"""(define (problem p) (:domain rover) (:init (= (battery) {battery}) {facts})
          (:goal {"(back)" if battery == 30 else "(there)"}) (:constraints (always (>= (battery) 10))))""",
    )


@pytest.mark.parametrize("plan", [None, "(drive)"])
@pytest.mark.parametrize("reports", ["facts", "changes"])
def test_a_reserve_keeps_a_margin_until_the_rate_is_seen(plan, reports):
    tight = rover(22)
    episode = nsplan.execute(tight, SymbolicWorld(tight, drain=1.5, reports=reports), plan)
    assert (episode.status, episode.steps) == ("gave-up", ())
    assert "(drive)" in episode.reason and "margin=1" in episode.reason

    world = SymbolicWorld(problem := rover(22, "(charger)"), drain=1.5, reports=reports)
    assert nsplan.execute(problem, world, plan).success and world.solved


def test_a_tight_plan_runs_if_it_is_asked_for_or_once_the_rate_is_seen():
    world = SymbolicWorld(rover(22))
    refused = nsplan.execute(rover(22), world)
    assert nsplan.execute(rover(22), world, margin=1, resume=refused).success
    assert nsplan.execute(rover(30), SymbolicWorld(rover(30))).values == {"(battery)": 10}


def test_a_model_is_not_offered_a_step_without_the_margin():
    world = SymbolicWorld(rover(22), drain=1.5)
    episode = nsplan.monologue("Go.", world, goal="(there)", model=Scripted(["drive", "done", "done"]))
    assert not episode.steps and "margin=1" in episode.reason


def test_doubtful_steps_are_tried_only_in_a_simulation():
    pump = Pump(True, ["(full)", "(wet)"])
    with pytest.raises(nsplan.InputError, match="is_simulation"):
        nsplan.refine_domain(PUMP, lambda: pump)
    with pytest.raises(nsplan.InputError, match="is_simulation"):
        nsplan.draft_domain(
            "A pump.", ["dose(p)"], tasks=["Fill."], make_world=lambda: pump, model=Scripted([])
        )
    assert not pump.doses
    nsplan.refine_domain(PUMP, lambda: nsplan.Skills({"dose": pump.step}, pump.observe, is_simulation=True))
    assert pump.doses


@pytest.mark.parametrize("text", ["(define (domain mine))\n", '{"format": 1, "nsplan": "0.1.0"}\n'])
def test_a_log_is_not_added_to_a_file_of_another_kind(text, tmp_path):
    (path := tmp_path / "mine").write_text(text)
    with pytest.raises(nsplan.InputError, match="not a log"):
        nsplan.execute(PUMP, pump := Pump(True), log=path)
    assert path.read_text() == text and not pump.doses


def test_a_film_replaces_only_a_film_of_nsplans(tmp_path):
    picture = pytest.importorskip("PIL.Image").effect_noise((40, 40), 90)
    episode = nsplan.execute(PUMP, nsplan.Skills({"dose": print}, lambda: Observation(frames=[picture])))
    picture.save(path := tmp_path / "holiday.gif")
    mine = path.read_bytes()
    with pytest.raises(nsplan.InputError, match="overwrite=True"):
        episode.save_gif(path)
    assert path.read_bytes() == mine
    episode.save_gif(path, overwrite=True)
    episode.save_gif(path)
    assert path.read_bytes() != mine


@pytest.mark.parametrize("option", ["--csv", "--plot"])
def test_bench_does_not_replace_a_file_unasked(option, tmp_path):
    from click.testing import CliRunner

    from nsplan.cli.benchmarks import bench

    (path := tmp_path / "mine.svg").write_text("mine")
    command = ["closed-loop", "--part", "recovery", "--episodes", "1", "--only", "sorting", option, str(path)]
    assert "--overwrite" in CliRunner().invoke(bench, command).output
    assert "of their own" in CliRunner().invoke(bench, [*command, "--overwrite", "--out", str(path)]).output
    assert path.read_text() == "mine"
