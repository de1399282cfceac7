"""Going on with a step that failed midway, where no plan starts from the state that it left."""

from __future__ import annotations

from nsplan.execution.acting.loop import Loop
from nsplan.execution.belief.prediction import Prediction
from nsplan.execution.choosing.replanning import Replanner
from nsplan.execution.choosing.trips import Errand
from nsplan.pddl import And, Not, Step
from nsplan.pddl.model.formulas import conjunction
from nsplan.pddl.state.overlaps import force, still_to_come


def way_to_go_on(loop: Loop, replanner: Replanner) -> Step | Errand | None:
    """One of those steps that may be tried again now; or else a plan that clears the way for one."""
    belief = loop.belief
    steps = [step for step in belief.stranded if step not in belief.bans]
    for step in steps:
        with belief.state.imagining():
            belief.stranded[step].take_back(belief.state)
            if isinstance(loop.gate.consider(step), Prediction):
                return step
    return next(filter(None, (_clearing(step, loop, replanner) for step in steps)), None)


def _clearing(step: Step, loop: Loop, replanner: Replanner) -> Errand | None:
    """What a plan for the step's results would have to bring about before it, had it never started."""
    state = loop.belief.state
    with state.imagining():
        loop.belief.stranded[step].take_back(state)
        with state.imagining():
            force(state, start := state.start_of(step))
            results = [atom for atom, truth in still_to_come(state, start).facts.items() if truth]
        plan = replanner.solve(conjunction(results), is_final=False).plan
        if not plan or step not in plan:
            return None
        with state.imagining() as mark:
            for earlier in plan[: plan.index(step)]:
                force(state, start := state.start_of(earlier))
                if start.duration:
                    state.force(state.end_of(start))
            needed = state.facts_since(mark.trail)
    goal = And(tuple(atom if truth else Not(atom) for atom, truth in needed.items()))
    plan = replanner.solve(goal, is_final=False).plan
    return Errand(plan, goal) if plan else None
