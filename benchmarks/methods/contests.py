"""What a model adds on competition tasks that the default planner missed. None may fall back on that."""

from functools import cache, partial
from tempfile import TemporaryDirectory

import nsplan
from methods.trial import Trial
from nsplan.errors import ModelError
from nsplan.language.subgoals import SubgoalWriter
from nsplan.models import Cached
from nsplan.planners import MCTS, Budget, Decompose, Pattern

DOMAINS = "grid", "hiking", "nomystery", "organic-synthesis-split", "snake", "storage", "parking", "tetris"
SMALL, TASK = "03", "10"
SECONDS = 10
# A request holds the whole domain and state, so a larger task is not sent.
MOST_CHARACTERS = 60_000


def trials(data):
    for domain in DOMAINS if data else ():
        load = partial(loaded, data / "contests" / "autoscale" / domain)
        for method, run in {"subgoals": by_subgoals, "MCTS": by_sampling, "pattern": by_pattern}.items():
            yield Trial(f"contests, {method}", domain, partial(run, load), partial(default, load), True)


@cache
def loaded(folder, task):
    return nsplan.load(folder / task / "domain.pddl", folder / task / "problem.pddl")


def row(result):
    return {"success": result.solved, "status": str(result.status), "steps": len(result.plan or ())}


def unless_too_long(run):
    def checked(load, model):
        if len(str(load(TASK))) + len(str(load(TASK).domain)) > MOST_CHARACTERS:
            return {"success": False, "status": "too long to send"}
        return row(run(load(TASK), model))

    return checked


@unless_too_long
def by_subgoals(problem, model):
    """The time limit leaves out the model's own, so its reply is first recorded."""
    with TemporaryDirectory() as folder:
        recorded = Cached(model, folder)
        SubgoalWriter(recorded, None, 0).propose(problem, Budget())
        return nsplan.solve(problem, Decompose(model=recorded, fallback=False, repairs=0), timeout=SECONDS)


@unless_too_long
def by_sampling(problem, model):
    return nsplan.solve(problem, MCTS(model, 3, rounds=2, bridge=False))


def by_pattern(load, model):
    if len(str(load(SMALL).domain)) > MOST_CHARACTERS:
        return {"success": False, "status": "too long to send"}
    try:
        pattern = Pattern.draft([load(SMALL)], model, repairs=2, seconds=3 * SECONDS)
    except ModelError:
        return {"success": False, "status": "no pattern passed"}
    return row(nsplan.solve(load(TASK), pattern, timeout=SECONDS))


@cache
def default(load):
    return nsplan.solve(load(TASK), timeout=SECONDS).solved
