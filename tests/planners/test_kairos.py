import json
import os
import pickle
import subprocess
import sys

import pytest
from click.testing import CliRunner

import nsplan
from nsplan.cli import commands
from nsplan.errors import InputError, PlannerError, UnsupportedError
from nsplan.pddl import Plan
from nsplan.planners import Budget, Feature, Kairos, Race, Route, Search
from nsplan.planners.combining import first_plan
from nsplan.planners.proofs import Proofs
from nsplan.result import Result, Status

needs_kairos = pytest.mark.needs("kairos")
needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="runs a script as a program")

ROOMS = """(define (problem visit) (:domain rounds) (:objects Hall icu lab yard ward)
  (:init (at Hall) (door Hall icu) (door icu ward) (door Hall lab) (door lab yard) (door yard ward))
  (:goal (at ward)))"""
PLAIN = """(define (domain rounds) (:predicates (at ?x) (door ?x ?y))
  (:action Move :parameters (?x ?y) :precondition (and (at ?x) (door ?x ?y))
    :effect (and (not (at ?x)) (at ?y))))"""
TIMED = """(define (domain rounds) (:requirements :durative-actions) (:predicates (at ?x) (door ?x ?y))
  (:durative-action Move :parameters (?x ?y) :duration (= ?duration 2.5)
    :condition (and (at start (at ?x)) (over all (door ?x ?y)))
    :effect (and (at start (not (at ?x))) (at end (at ?y)))))"""
COUNTER = (
    """(define (domain counter) (:requirements :numeric-fluents) (:functions (n))
      (:action add :parameters () :precondition (< (n) 5) :effect (increase (n) 1)))""",
    "(define (problem p) (:domain counter) (:init (= (n) 0)) (:goal (>= (n) 3)))",
)
OVERLAP = (
    """(define (domain cellar) (:requirements :durative-actions) (:predicates (unused) (lit) (mended))
      (:durative-action burn :parameters () :duration (= ?duration 5) :condition (at start (unused))
        :effect (and (at start (not (unused))) (at start (lit)) (at end (not (lit)))))
      (:durative-action mend :parameters () :duration (= ?duration 2) :condition (over all (lit))
        :effect (at end (mended))))""",
    "(define (problem p) (:domain cellar) (:init (unused)) (:goal (mended)))",
)
NO_ICU = "(always (not (at icu)))"


def program(tmp_path, body):
    """A stand-in for the kairos program."""
    path = tmp_path / "kairos.py"
    path.write_text(f"import os, sys, time\n{body}\n")
    return Kairos(path=path)


def writing(tmp_path, *steps):
    plan = json.dumps({"steps": [{"time": at, "duration": 2.5, "action": step} for at, step in steps]})
    return program(tmp_path, f"open(sys.argv[sys.argv.index('--output') + 1], 'w').write({plan!r})")


class Classical:
    def solve(self, problem, budget):
        assert not problem.features
        return Search().solve(problem, budget)


def test_a_classical_task_does_not_load_kairos():
    code = f"import sys, nsplan; nsplan.solve(nsplan.parse({PLAIN!r}, {ROOMS!r})); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "kairos" not in loaded


def test_a_planner_without_features_is_refused_by_name():
    with pytest.raises(UnsupportedError, match="Classical does not support time"):
        nsplan.solve(nsplan.parse(TIMED, ROOMS), Classical())
    with pytest.raises(UnsupportedError, match="Classical does not support numbers"):
        nsplan.solve(nsplan.parse(*COUNTER), Classical())


@pytest.mark.parametrize("planner", [None, Classical(), pytest.param(Kairos(), marks=needs_kairos)])
def test_a_caller_s_constraints_are_kept(planner):
    result = nsplan.solve(nsplan.parse(PLAIN, ROOMS), planner, constraints=[NO_ICU])
    assert str(result.plan) == "(Move Hall lab)\n(Move lab yard)\n(Move yard ward)"
    assert [str(rule) for rule in result.problem.constraints] == [NO_ICU]
    assert result.schedule is result.to_dict()["schedule"] is None


@pytest.mark.parametrize("constraints", [[3], 3, ["(always (at attic))"], "(at icu"])
def test_a_bad_constraint_is_bad_input(constraints):
    with pytest.raises(InputError):
        nsplan.solve(nsplan.parse(PLAIN, ROOMS), constraints=constraints)


@pytest.mark.parametrize("combine", [Route, Race])
def test_routing_leaves_out_a_planner_that_lacks_a_feature(combine):
    class Counting:
        features = frozenset({Feature.NUMBERS})

        def solve(self, problem, budget):
            return Result(Status.SOLVED, ["(add)"] * 3)

    for planner in (combine(Classical(), Counting()), combine(Counting(), Classical())):
        assert nsplan.solve(nsplan.parse(*COUNTER), planner).origins == ("Counting",) * 3


@pytest.mark.parametrize("planner", [None, pytest.param(Kairos(), marks=needs_kairos)])
def test_a_timed_result_shows_its_schedule(planner):
    result = nsplan.solve(nsplan.parse(TIMED, ROOMS), planner, constraints=NO_ICU)
    assert str(result.plan).startswith("0.000: (Move Hall lab) [2.500]\n")
    assert result.schedule.makespan == pytest.approx(7.5, abs=0.1)
    stored = json.loads(result.to_json())
    assert stored["plan"][0] == stored["schedule"]["steps"][0]["step"] == "(Move Hall lab)"
    assert nsplan.validate(result.problem, stored["timed_plan"])
    assert "[2.500]" in str(result)
    assert "image/svg+xml" in result._repr_html_()
    assert pickle.loads(pickle.dumps(result)).schedule.bookings == result.schedule.bookings


def test_the_command_prints_a_timed_plan_that_it_validates(tmp_path):
    files = [str(tmp_path / "domain.pddl"), str(tmp_path / "problem.pddl")]
    (tmp_path / "domain.pddl").write_text(TIMED)
    (tmp_path / "problem.pddl").write_text(ROOMS)
    plan = CliRunner().invoke(commands, ["-q", "solve", *files, "--constraint", NO_ICU]).stdout
    assert plan.startswith("0.000: (Move Hall lab) [2.500]\n")
    for rule, status in ((NO_ICU, 0), ("(always (not (at lab)))", 1)):
        command = ["-q", "validate", *files, "-", "--constraint", rule]
        assert CliRunner().invoke(commands, command, input=plan).exit_code == status


@needs_kairos
@pytest.mark.parametrize("race", [True, False])
def test_steps_that_must_overlap_go_to_kairos(race):
    assert set(nsplan.solve(nsplan.parse(*OVERLAP), race=race).origins) == {"kairos"}


def test_without_kairos_time_is_planned_and_overlap_gets_advice(monkeypatch):
    monkeypatch.setattr(first_plan, "packaged_program", lambda: None)
    monkeypatch.setattr("nsplan.planners.programs.kairos.program.packaged_program", lambda: None)
    assert nsplan.solve(nsplan.parse(TIMED, ROOMS)).solved
    result = nsplan.solve(nsplan.parse(*OVERLAP))
    assert result.status == Status.GAVE_UP
    assert "UPEngine" in result.message


def test_a_timed_goal_that_is_out_of_reach_is_unsolvable():
    rooms = ROOMS.replace("(door icu ward)", "").replace("(door yard ward)", "")
    assert nsplan.solve(nsplan.parse(TIMED, rooms)).status == Status.UNSOLVABLE


def test_what_overlap_or_the_clock_brings_is_within_reach():
    later = ROOMS.replace("(door icu ward)", "(at 9 (door icu ward))").replace("(door yard ward)", "")
    for problem in (nsplan.parse(*OVERLAP), nsplan.parse(TIMED, later)):
        assert Proofs().solve(problem, Budget()).status == Status.GAVE_UP


@needs_kairos
def test_the_default_planner_proves_what_kairos_only_claims():
    problem = nsplan.parse(COUNTER[0], COUNTER[1].replace("3", "6"))
    assert nsplan.solve(problem, Kairos()).status == Status.GAVE_UP
    assert nsplan.solve(problem).status == Status.UNSOLVABLE


@needs_kairos
def test_a_rounding_error_is_no_proof():
    domain = COUNTER[0].replace("(increase (n) 1)", "(increase (n) 0.1)")
    problem = nsplan.parse(domain, COUNTER[1].replace("(>= (n) 3)", "(= (n) 0.3)"))
    assert nsplan.validate(problem, ["(add)"] * 3)
    assert nsplan.solve(problem, Kairos()).status != Status.UNSOLVABLE


@needs_posix
@pytest.mark.parametrize("domain", [TIMED, PLAIN])
def test_its_claim_that_a_problem_is_unsolvable_is_no_proof(tmp_path, domain):
    result = nsplan.solve(nsplan.parse(domain, ROOMS), program(tmp_path, "sys.exit(10)"))
    assert result.status == Status.GAVE_UP


@needs_posix
def test_steps_that_share_an_instant_are_parted(tmp_path):
    kairos = writing(tmp_path, (0, "(move hall icu)"), (2.5, "(move icu ward)"))
    first, second = nsplan.solve(nsplan.parse(TIMED, ROOMS), kairos).plan.timings
    assert first.end < second.start


@needs_posix
def test_an_invalid_plan_is_an_error_and_loses_a_race(tmp_path):
    kairos, problem = writing(tmp_path, (0, "(move hall ward)")), nsplan.parse(PLAIN, ROOMS)
    with pytest.raises(PlannerError, match="Kairos returned a plan that is"):
        nsplan.solve(problem, kairos)
    assert nsplan.solve(problem, Race(kairos, Search(), delay=60)).plan == Plan(nsplan.solve(problem).plan)


@needs_posix
@pytest.mark.parametrize("body", ["os.kill(os.getpid(), 9)", "sys.exit(1)", "", "open('plan.json', 'w')"])
def test_a_crash_is_a_planner_error(tmp_path, body):
    with pytest.raises(PlannerError, match="Kairos"):
        nsplan.solve(nsplan.parse(PLAIN, ROOMS), program(tmp_path, body))


@needs_posix
def test_a_lost_race_ends_the_process_and_removes_its_folder(tmp_path):
    note = tmp_path / "note"
    body = f"os.symlink(f'{{os.getpid()}} {{os.getcwd()}}', {str(note)!r})"

    class Waiting(Classical):
        def solve(self, problem, budget):
            while not note.is_symlink():
                budget.check()
                budget.threads.sleep(0.01)
            return super().solve(problem, budget)

    race = Race(Waiting(), program(tmp_path, f"{body}; time.sleep(600)"))
    assert nsplan.solve(nsplan.parse(PLAIN, ROOMS), race, timeout=60).solved
    process, folder = str(note.readlink()).split(" ", 1)
    assert not (tmp_path / folder).exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int(process), 0)


@pytest.mark.parametrize("settings", [{"epsilon": 0}, {"threads": 0}, {"memory_mb": "much"}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        Kairos(**settings)
