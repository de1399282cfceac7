import pytest
from unified_planning import shortcuts as up
from unified_planning.engines import TimeTriggeredPlanValidator

import nsplan
from nsplan.interop.converting import from_up, to_up, to_up_plan
from nsplan.interop.engine import register
from nsplan.pddl import Feature, parse_plan


@pytest.fixture
def kettle():
    heat, power = up.Fluent("heat", up.RealType()), up.Fluent("power")
    warm = up.DurativeAction("Warm")
    warm.set_fixed_duration(2.5)
    warm.add_condition(up.ClosedTimeInterval(up.StartTiming(), up.EndTiming()), power)
    warm.add_increase_effect(up.EndTiming(), heat, 10)
    problem = up.Problem("kettle")
    problem.add_fluent(heat, default_initial_value=0)
    problem.add_fluent(power, default_initial_value=False)
    problem.add_action(warm)
    problem.add_timed_effect(up.GlobalStartTiming(1), power, True)
    problem.add_goal(up.GE(heat, 20))
    problem.add_quality_metric(up.MinimizeMakespan())
    return problem


def test_a_timed_task_and_its_plan_go_both_ways(kettle):
    kettle.add_timed_effect(up.GlobalStartTiming(0.5), kettle.fluent("heat"), 5)
    ours = from_up(kettle)
    assert ours.features == {Feature.NUMBERS, Feature.TIME}
    back = from_up(to_up(ours))
    assert (back.timed_literals, back.metric, back.goal) == (ours.timed_literals, ours.metric, ours.goal)
    for start, valid in (("1.1", True), ("0.1", False)):
        plan = to_up_plan(kettle, parse_plan(ours, f"{start}: (Warm) [2.5]\n4: (Warm) [2.5]"))
        assert nsplan.validate(kettle, plan).valid == valid
        assert bool(TimeTriggeredPlanValidator().validate(kettle, plan)) == valid


def test_nsplan_as_an_engine_gives_a_timed_plan(kettle):
    register()
    with up.OneshotPlanner(name="nsplan") as planner:
        plan = planner.solve(kettle, timeout=60).plan
    assert TimeTriggeredPlanValidator().validate(kettle, plan)


def test_constraints_and_ranges_are_kept():
    tank = up.UserType("Tank")
    level, rang = up.Fluent("Level", up.IntType(0, 2), t=tank), up.Fluent("rang")
    fill, ring = up.InstantaneousAction("fill", t=tank), up.InstantaneousAction("ring")
    fill.add_increase_effect(level(fill.parameter("t")), 1)
    ring.add_effect(rang, True)
    problem = up.Problem("tanks")
    problem.add_fluent(level, default_initial_value=0)
    problem.add_fluent(rang, default_initial_value=False)
    problem.add_actions([fill, ring])
    problem.add_object(main := up.Object("Main", tank))
    problem.add_goal(up.GE(level(main), 1))
    problem.add_trajectory_constraint(up.Sometime(rang))
    for form in (problem, to_up(problem)):
        assert nsplan.validate(form, "(ring) (fill Main)")
        assert not nsplan.validate(form, "(fill Main)")
        assert not nsplan.validate(form, "(ring)" + "(fill Main)" * 3)
