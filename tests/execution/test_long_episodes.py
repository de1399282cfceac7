import signal
from contextlib import contextmanager

import pytest

import nsplan
from nsplan import Observation
from nsplan.evaluation import Report, sweep
from nsplan.execution.belief.belief import Belief
from nsplan.execution.choosing.monitor import PlanMonitor
from nsplan.generators import generate
from nsplan.pddl.state.state import State
from nsplan.planners import Search
from nsplan.worlds import SymbolicWorld

PROBLEM = generate("blocksworld", 4, 1).problem


def run(log):
    return nsplan.execute(PROBLEM, SymbolicWorld(PROBLEM), planner=Search(), log=log)


@contextmanager
def disk_of(size):
    resource = pytest.importorskip("resource")
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_log_torn_anywhere_loads_and_spoils_no_later_episode(tmp_path):
    log = tmp_path / "log"
    episode, whole = run(log), log.read_bytes()
    for length in range(1, len(whole), 3):
        log.write_bytes(whole[:length] + b"\n" + whole)
        assert nsplan.Episode.load(log) == episode
        if length > whole.index(b"\n"):
            log.write_bytes(whole[:length] + b"\0" * (length % 3))
            steps = nsplan.Episode.load(log).steps
            assert list(steps) == list(episode.steps)[: len(steps)]


def test_a_log_may_be_longer_than_other_files(tmp_path, monkeypatch):
    episode = run(tmp_path / "log")
    monkeypatch.setattr("nsplan.files.MAX_FILE_BYTES", 300)
    assert episode == nsplan.Episode.load(tmp_path / "log")


def test_damage_inside_the_episode_is_named(tmp_path):
    run(log := tmp_path / "log")
    before, _, after = log.read_text().partition('"step": [')
    log.write_text(before + after)
    damaged_row = before.count("\n") + 1
    with pytest.raises(nsplan.InputError, match=f"row {damaged_row} is not"):
        nsplan.Episode.load(log)


def test_a_full_disk_stops_the_robot_and_keeps_the_episode(tmp_path):
    with pytest.raises(nsplan.InputError, match="cannot write") as caught, disk_of(400):
        run(tmp_path / "log")
    assert caught.value.episode.status == "interrupted" and caught.value.episode.steps


def test_a_sweep_out_of_space_keeps_its_rows_and_resumes(tmp_path):
    out = tmp_path / "rows"
    with pytest.raises(OSError, match="cannot write") as caught, disk_of(500):
        sweep(range(6), {"m": bool}, out=out, workers=0)
    assert caught.value.rows[:-1] == list(Report.load(out).rows)
    assert sweep(range(6), {"m": bool}, out=out, workers=0).rows == Report.load(out).rows


@pytest.mark.parametrize("joint", [b"", b"\n", b"\0\0\n"])
@pytest.mark.parametrize("length", [1, 5, 60])
def test_a_torn_row_among_whole_ones_costs_only_itself(tmp_path, joint, length):
    out = tmp_path / "rows"
    sweep(range(3), {"m": bool}, out=out, workers=0)
    first, second, third = out.read_bytes().splitlines(keepends=True)
    out.write_bytes(first + second[:length] + joint + third)
    sweep(range(3), {"m": bool}, out=out, workers=0)
    assert [row["task"] for row in Report.load(out).rows] == ["0", "2", "1"]


def test_a_text_is_not_a_sweeps_success():
    (row,) = sweep([1], {"m": lambda task: {"success": "no"}}, workers=0).rows
    assert not row["success"] and "truth value" in row["crash"]


def test_three_slips_cost_one_brief_search_and_the_plan_goes_on():
    plan, budgets, slips = nsplan.solve(PROBLEM, Search()).plan, [], [False] * 3

    class Stumped:
        def solve(self, problem, budget):
            budgets.append(budget.remaining)
            budget.cancel()
            budget.check()

    class Slippery(SymbolicWorld):
        def step(self, step):
            return slips.pop() if slips else super().step(step)

    episode = nsplan.execute(PROBLEM, Slippery(PROBLEM), plan, planner=Stumped(), plan_timeout=600)
    assert episode.success and len(episode.steps) == len(plan) + 3
    assert len(budgets) == 1 and budgets[0] <= 1


def test_new_objects_are_declared_together(monkeypatch):
    belief, copies, declare = Belief(PROBLEM), [], State.declare
    monkeypatch.setattr(State, "declare", lambda state, objects: copies.append(1) or declare(state, objects))
    belief.update(Observation(changes={f"(clear x{n})": True for n in range(50)} | {"(on-table X1)": True}))
    assert len(belief.objects) == len(PROBLEM.objects) + 50 and len(copies) == 1


@pytest.mark.parametrize(("surprise", "replays"), [("(draught)", 0), ("(lit a)", 1)])
def test_a_quantified_goal_is_replayed_only_for_changes_that_it_could_notice(monkeypatch, surprise, replays):
    problem = nsplan.parse(
        """(define (domain lamps) (:requirements :adl) (:predicates (lit ?x) (draught))
             (:action light :parameters (?x) :effect (lit ?x)))""",
        """(define (problem p) (:domain lamps) (:objects a b c) (:init) (:goal (forall (?x) (lit ?x))))""",
    )
    calls, replay = [], PlanMonitor._rehearsed
    monkeypatch.setattr(PlanMonitor, "_rehearsed", lambda *args: calls.append(1) or replay(*args))
    seen = iter([{}, {"(lit c)": True, surprise: True}, {"(lit b)": True}, {"(lit a)": True}])
    world = nsplan.Skills({"light": lambda x: True}, lambda: Observation(changes=next(seen)))
    assert nsplan.execute(problem, world, "(light c) (light b) (light a)").success
    assert len(calls) == 1 + replays  # A given plan is checked once.


@pytest.mark.parametrize("ending", ["},", ",}"])
def test_a_mistyped_last_row_is_not_taken_for_a_torn_one(tmp_path, ending):
    run(log := tmp_path / "log")
    out = tmp_path / "rows"
    assert sweep([1], {"m": bool}, out=out, workers=0).rows[0]["success"]
    for path, load in ((log, nsplan.Episode.load), (out, Report.load)):
        path.write_text(path.read_text().rstrip()[:-1] + ending)
        with pytest.raises(nsplan.InputError, match=r"(row|line) \d+"):
            load(path)
