"""AMLGym's domains with one precondition or effect removed or added, mended in the true world."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from random import Random
from statistics import median

from nsplan.budget import Budget
from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import HELD_OUT_EVERY, Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites.learned import benchmarks_folder
from nsplan.evaluation.tables import grouped, share, table
from nsplan.execution.robot.outcomes import Outcome
from nsplan.learning.edits import Edit, edited, effect_literals, lifted_atoms
from nsplan.learning.refining import refine_domain
from nsplan.pddl import Domain, Formula, Not, Problem, Step, load, validate
from nsplan.pddl.model.formulas import conjuncts
from nsplan.planners import Search
from nsplan.solving import solve_within
from nsplan.worlds.symbolic import SymbolicWorld

PARTS = ("mending",)

_MUTATIONS = 5
_PLANNER = Search(effort=200_000)


def cases(part: str, settings: Settings) -> Iterator[Case]:
    root = benchmarks_folder()
    names = sorted(path.name for path in (root / "problems/solving").iterdir() if path.is_dir())
    for number, name in enumerate(names, 1):
        split = "development" if number % HELD_OUT_EVERY else "held-out"
        if settings.split not in (None, split):
            continue
        truth = load(root / f"domains/{name}.pddl", min((root / "problems/solving" / name).glob("*.pddl")))
        if not _has_valid_plan(truth.domain, truth):
            continue
        for edit in islice(_harmful(truth, Random(name)), settings.episodes or _MUTATIONS):
            key = {
                "part": part,
                "task": f"{name}/{edit}",
                "method": "refine",
                "split": split,
                "fault": f"{edit.verb} {edit.part}",
            }
            yield Case(key, partial(_mend, truth, edit))


def _harmful(truth: Problem, random: Random) -> Iterator[Edit]:
    """Mutations that leave no plan or a false one, the four kinds in turn."""
    kinds: dict[tuple[str, str], list[Edit]] = {}
    for edit in _mutations(truth.domain):
        kinds.setdefault((edit.verb, edit.part), []).append(edit)
    shuffled = [random.sample(edits, len(edits)) for edits in random.sample(list(kinds.values()), len(kinds))]
    harmful = [
        (e for e in edits if not _has_valid_plan(edited(truth.domain, [e]), truth)) for edits in shuffled
    ]
    while found := [edit for edits in harmful for edit in islice(edits, 1)]:
        yield from found


def _mutations(domain: Domain) -> Iterator[Edit]:
    for name, action in domain.actions.items():
        needs, effects, atoms = (
            conjuncts(action.precondition),
            effect_literals(action),
            lifted_atoms(domain, action),
        )
        yield from (Edit("remove", "precondition", name, need) for need in needs)
        yield from (Edit("remove", "effect", name, effect) for effect in effects)
        yield from (Edit("add", "precondition", name, atom) for atom in atoms if atom not in needs)
        literals: list[Formula] = [*atoms, *map(Not, atoms)]
        yield from (Edit("add", "effect", name, literal) for literal in literals if literal not in effects)


def _has_valid_plan(domain: Domain, truth: Problem) -> bool:
    plan = solve_within(replace(truth, domain=domain), _PLANNER, Budget()).plan
    return plan is not None and bool(validate(truth, plan))


def _mend(truth: Problem, fault: Edit) -> Row:
    taken = []

    class SilentWorld(SymbolicWorld):
        def step(self, step: Step) -> Outcome:
            taken.append(step)
            return Outcome(super().step(step).ok)

    doubtful = replace(truth, domain=edited(truth.domain, [fault]))
    result = refine_domain(doubtful, partial(SilentWorld, truth), planner=_PLANNER)
    undoing = fault._replace(verb="add" if fault.verb == "remove" else "remove")
    is_exact = result.changes == (str(undoing),)
    return {"success": _has_valid_plan(result.domain, truth), "exact": is_exact, "steps": len(taken)}


def report(part: str, rows: list[Row]) -> str:
    lines = []
    for by in ("split", "fault"):
        for (name,), group in grouped(rows, by).items():
            steps = [row["steps"] for row in group if "steps" in row] or [0]
            exact = sum(bool(row.get("exact")) for row in group)
            lines.append([name, share(group), exact, median(steps), max(steps)])
    return table(["mutations", "mended", "exactly undone", "median steps", "most steps"], lines)
