"""Kwon and Kim's planners. None may fall back on nsplan's own decomposition."""

from functools import cache, partial

import nsplan
from methods.trial import Trial
from nsplan.planners import MCTS, Decompose, Direct, FastDownward

SIZES = {"blocksworld-new": (4, 6, 8, 10), "gripper-new": (4, 6, 8, 10), "barman-new": (3, 5, 7, 10)}
SEED = 7001
SAMPLES = 3


def with_subgoals(model, planner):
    return Decompose(planner, model=model, split=False, fallback=False, repairs=0)


PLANNERS = {
    "subgoals + Fast Downward": lambda model: with_subgoals(model, FastDownward()),
    "subgoals + MCTS": lambda model: with_subgoals(model, MCTS(model, SAMPLES, rounds=1, bridge=False)),
    "subgoals + MCTS, bridged": lambda model: with_subgoals(model, MCTS(model, SAMPLES)),
    "chain of thought": lambda model: Direct(model, repairs=0),
}


def trials(data):
    for method, build in PLANNERS.items():
        for domain, sizes in SIZES.items():
            for size in sizes:
                problem = nsplan.generators.generate(domain, size, SEED).problem
                yield Trial(
                    method, f"{domain}-{size}", partial(run, problem, build), partial(default, problem)
                )


def run(problem, build, model):
    result = nsplan.solve(problem, build(model))
    return {"success": result.solved, "status": str(result.status), "steps": len(result.plan or ())}


@cache
def default(problem):
    return nsplan.solve(problem, timeout=30).solved
