import sys

import pddl
import pytest
from unified_planning import shortcuts as up

import nsplan
from nsplan.domains import bundled, open_domain
from nsplan.errors import InputError, UnsupportedError
from nsplan.interop.converting import to_up, to_up_plan
from nsplan.interop.engine import register
from nsplan.interop.planner import UPEngine
from nsplan.planners import Decompose
from nsplan.worlds import SymbolicWorld


@pytest.fixture
def rooms():
    place = up.UserType("Place")
    at, linked = up.Fluent("at", up.BoolType(), p=place), up.Fluent("linked", up.BoolType(), a=place, b=place)
    move = up.InstantaneousAction("Move", a=place, b=place)
    a, b = move.parameters
    move.add_precondition(up.And(at(a), linked(a, b)))
    move.add_effect(at(a), False)
    move.add_effect(at(b), True)
    problem = up.Problem("rooms")
    problem.add_fluent(at, default_initial_value=False)
    problem.add_fluent(linked, default_initial_value=False)
    problem.add_action(move)
    hall, middle, end = places = [up.Object(name, place) for name in ("Hall", "living room", "2nd")]
    problem.add_objects(places)
    for fact in (at(hall), linked(hall, middle), linked(middle, end)):
        problem.set_initial_value(fact, True)
    problem.add_goal(at(end))
    return problem


def test_its_problem_is_solved_validated_and_executed_in_the_users_names(rooms):
    plan = nsplan.solve(rooms).plan
    assert str(plan) == "(Move Hall living_room)\n(Move living_room 2nd)"
    assert nsplan.validate(rooms, to_up_plan(rooms, plan)) and not nsplan.validate(rooms, plan[:1])
    assert nsplan.execute(rooms, SymbolicWorld(rooms, slip=0.3)).success
    assert not nsplan.check(rooms)


def test_nsplan_is_an_engine(rooms):
    register()
    register()
    with up.OneshotPlanner(name="nsplan") as planner, up.PlanValidator(problem_kind=rooms.kind) as validator:
        assert validator.validate(rooms, planner.solve(rooms).plan).status.name == "VALID"
        rooms.add_goal(rooms.fluent("at")(rooms.object("Hall")))
        assert planner.solve(rooms).status.name == "UNSOLVABLE_PROVEN"


def test_its_engine_solves_subgoals_in_silence(capfd):
    problem = nsplan.generators.generate("blocksworld", 6).problem
    result = nsplan.solve(problem, Decompose(UPEngine("pyperplan"), fallback=False), timeout=60)
    assert result.solved and "pyperplan" in result.origins
    assert capfd.readouterr().out == ""


def test_what_cannot_be_done_is_named(rooms):
    with pytest.raises(InputError, match="did you mean 'pyperplan'"):
        UPEngine("pyperplam")
    with pytest.raises(UnsupportedError, match="pyperplan lacks"):
        nsplan.solve(open_domain("warehouse").examples[0].problem, UPEngine("pyperplan"))
    rooms.add_action(wait := up.DurativeAction("wait"))
    wait.set_fixed_duration(1)
    wait.add_effect(up.StartTiming(0.5), rooms.fluent("at")(rooms.object("Hall")), True)
    with pytest.raises(UnsupportedError, match="Intermediate Conditions"):
        nsplan.solve(rooms)


# That package reads no durative actions.
@pytest.mark.parametrize("name", [name for name in bundled() if name not in nsplan.generators.TEMPORAL_NAMES])
def test_the_pddl_package_parses_what_we_write_and_its_objects_come_back(name, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "tracebacklimit", 1000, raising=False)  # Its parser changes this.
    ours = open_domain(name).examples[0].problem
    (tmp_path / "domain.pddl").write_text(str(ours.domain))
    (tmp_path / "problem.pddl").write_text(str(ours))
    theirs = pddl.parse_domain(tmp_path / "domain.pddl"), pddl.parse_problem(tmp_path / "problem.pddl")
    assert nsplan.parse(*theirs).init == ours.init
    assert nsplan.validate(ours, nsplan.solve(theirs).plan)


def test_our_problem_goes_there_and_back():
    problem = nsplan.generators.generate("gripper-new", 3).problem
    assert nsplan.validate(problem, nsplan.solve(to_up(problem)).plan)
