"""Kwon and Kim's planners, up to sizes where the plain ones fail. None may fall back on nsplan's default."""

import time
from functools import cache, partial

import nsplan
from methods.trial import Trial
from nsplan.planners import MCTS, Decompose, Direct, FastDownward, Pattern

SIZES = {"blocksworld-new": (10, 30, 60, 200), "gripper-new": (10, 60, 300), "barman-new": (10, 20, 30)}
SEED = 7001
SAMPLES = 3
# Each subgoal costs a request with the whole state, or a translation of the whole problem.
LARGEST_BY_SUBGOALS = 60
PLAIN_SECONDS = 10


def with_subgoals(model, planner):
    return Decompose(planner, model=model, split=False, fallback=False, repairs=0)


def drafted(model, domain):
    """Checked on two small tasks, of other seeds."""
    return Pattern.draft([nsplan.generators.generate(domain, size, size).problem for size in (4, 7)], model)


PLANNERS = {
    "subgoals + Fast Downward": lambda model, _: with_subgoals(model, FastDownward()),
    "subgoals + MCTS": lambda model, _: with_subgoals(model, MCTS(model, SAMPLES, rounds=1, bridge=False)),
    "subgoals + MCTS, bridged": lambda model, _: with_subgoals(model, MCTS(model, SAMPLES)),
    "pattern": drafted,
    "chain of thought": lambda model, _: Direct(model, repairs=0),
    "no model: lama-first": lambda *_: FastDownward(timeout=PLAIN_SECONDS),
    "no model: optimal search": lambda *_: FastDownward(optimal=True, timeout=PLAIN_SECONDS),
}


def trials(data):
    for method, build in PLANNERS.items():
        for domain, sizes in SIZES.items():
            for size in (size for size in sizes if "subgoals" not in method or size <= LARGEST_BY_SUBGOALS):
                problem = nsplan.generators.generate(domain, size, SEED).problem
                yield Trial(
                    method,
                    f"{domain}-{size}",
                    partial(run, domain, problem, build),
                    partial(default, problem),
                )


def run(domain, problem, build, model):
    planner, started = build(model, domain), time.monotonic()
    result = nsplan.solve(problem, planner)
    row = {"success": result.solved, "status": str(result.status), "steps": len(result.plan or ())}
    return {**row, "bridged": result.origins.count("bridge"), "seconds": round(time.monotonic() - started, 1)}


@cache
def default(problem):
    return nsplan.solve(problem, timeout=30).solved
