"""A warehouse task in English, and back."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from random import Random
from typing import NamedTuple

from nsplan.budget import Budget, OutOfTime
from nsplan.domains import DomainFolder, open_domain
from nsplan.errors import InputError
from nsplan.events import Usage, metering
from nsplan.files import PathLike
from nsplan.language.asking import Rejected
from nsplan.language.drafts import Refusal
from nsplan.language.exact.reader import read_exactly
from nsplan.language.formulation import Formulation
from nsplan.language.task import make_task
from nsplan.models import ModelLike, resolve
from nsplan.pddl import Atom, Problem
from nsplan.pddl.model.formulas import conjuncts
from nsplan.pipeline import formulate
from nsplan.worlds.warehouse.loading import load
from nsplan.worlds.warehouse.site import NO_DOCK, RULES, Route, Warehouse, folder
from nsplan.worlds.warehouse.stated_rules import WAIT, WAIT_RULE, rules_in_any_words, rules_word_for_word

_WORDINGS = {
    "reach": ("{} is served by {}.", "{1} serves {0}.", "{1} gives access to {0}."),
    "in": ("{} is in {}.", "{} starts in {}.", "{1} holds {0}."),
    "shared": ("{} is shared.",),
    "fetches": ("{} fetches {}.", "{} collects {}."),
    "delivers": ("{} delivers {}.",),
    "leads": ("{} goes first.", "{} leads."),
    "follows": ("{} starts after {}.", "{} works after {}."),
    "passed": ("{} should pass through {}.", "{} must go by way of {}.", "{} has to visit {}."),
    "goal": ("{} should end up in {}.", "Put {} in {}.", "In the end {} must be in {}."),
}
_NAME = re.compile(r"\w++(?:[.-]\w++)*+")


class Reading(NamedTuple):
    """`warehouse` is None if the words gave none; `message` then says why."""

    warehouse: Warehouse | None
    formulation: Formulation
    message: str = ""

    @property
    def usage(self) -> Usage:
        """The model calls and tokens, those for the rules included."""
        return self.formulation.usage


def describe(warehouse: Warehouse | PathLike, seed: int = 0) -> str:
    """The task in words. The seed chooses among wordings."""
    site, random = load(warehouse), Random(seed)
    for box in (box for box, (slots, _) in site.routes.items() if len(set(slots[1:-1])) < len(slots[1:-1])):
        raise InputError(f"{box} passes a slot twice, which these words cannot say")

    def say(kind: str, *args: str) -> str:
        return random.choice(_WORDINGS[kind]).format(*args)

    scene = [_listed("robot", "robots", site.robots), _listed("box", "boxes", list(site.routes))]
    scene += [say("reach", *pair) for pair in site.reach.items()]
    scene += [say("in", box, route.slots[0]) for box, route in site.routes.items()]
    scene += [say("shared", slot) for slot in site.shared] + [WAIT_RULE] * bool(site.shared)
    goal = []
    for box, (slots, robots) in site.routes.items():
        scene += [say("fetches", robots[0], box), say("delivers", robots[-1], box)] if robots else []
        goal += [*(say("passed", box, slot) for slot in slots[1:-1]), say("goal", box, slots[-1])]
    scene += [say("leads", site.first)] if site.first else []
    scene += [say("follows", later, robot) for robot, later in pairwise(site.turns)]
    return f"{' '.join([*scene, *(RULES[rule] for rule in site.rules)])}\n{' '.join(goal)}"


def _listed(one: str, many: str, names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"There is a {one}." if names[0] == one else f"The only {one} is {names[0]}."
    return f"The {many} are {', '.join(names[:-1])} and {names[-1]}."


def read_task(text: str, *, model: ModelLike | None = None, timeout: float | None = None) -> Reading:
    """The warehouse that the words describe, by `nsplan.formulate` in the warehouse domain.

    A box passes its slots in the order in which the text names them. Where the phrases cannot read the text,
    the model first finds the site's rules in it. A rule that a warehouse cannot hold is refused.
    """
    with metering() as meter:
        reading = _read(text, model, timeout)
    return reading._replace(formulation=replace(reading.formulation, usage=meter.usage))


def _read(text: str, model: ModelLike | None, timeout: float | None) -> Reading:
    # Formulation ends a name at a dot, and lowers its case; the benchmark's names have both.
    spellings = {name.replace(".", "_").lower(): name for name in reversed(_NAME.findall(text))}
    words = _NAME.sub(lambda name: name[0].replace(".", "_"), text)
    budget, model, domain = Budget(timeout), resolve(model), open_domain(folder())
    rules, words = rules_word_for_word(words)
    try:
        if not _is_regular(words, domain):
            further, words = rules_in_any_words(words, model, budget)
            rules += further
    except (Rejected, OutOfTime) as error:
        message = f"the task's rules were not understood: {str(error) or 'time ran out'}"
        return Reading(None, Formulation(None, message), message)
    formulation = formulate(words, domain=domain, model=model, timeout=budget.remaining)
    if formulation.problem is None or not formulation.understood:
        return Reading(None, formulation, formulation.message)
    try:
        return Reading(_warehouse(formulation.problem, spellings, rules), formulation)
    except InputError as error:
        return Reading(None, formulation, str(error))


def _is_regular(words: str, domain: DomainFolder) -> bool:
    """Whether the phrases account for every word, so that no rule can be among them."""
    try:
        return read_exactly(make_task(words, None, domain, (), ())).is_whole
    except Refusal:
        return True  # Formulation will say why.


def _warehouse(problem: Problem, spellings: dict[str, str], rules: list[str]) -> Warehouse:
    names = {name: spellings.get(name.lower(), name) for name in problem.objects}
    robots = list(problem.objects_of(("robot",)))
    if len(robots) == 1 and robots[0].lower() not in spellings:
        names[robots[0]] = "robot"
    goals = [part.bind(names) for part in conjuncts(problem.goal) if isinstance(part, Atom)]
    init = [atom.bind(names) for atom in problem.sorted_init]

    def rows(predicate: str, atoms: list[Atom] = init) -> list[tuple[str, ...]]:
        return [atom.args for atom in atoms if atom.predicate == predicate]

    if any(dock != NO_DOCK for _, dock in rows("at")) or rows("holding"):
        raise InputError("in a warehouse task the robots start empty-handed, at no dock")
    if len(conjuncts(problem.goal)) > len(stops := [*rows("passed", goals), *rows("in", goals)]):
        raise InputError(f"a warehouse task says where boxes pass and end, but the goal is {problem.goal}")
    if problem.constraints:
        raise InputError(f"a warehouse has no rule such as {problem.constraints[0]}")
    if WAIT in rules and not rows("shared"):
        raise InputError("the task asks for a wait before placing, but no slot was understood to be shared")
    routes = {
        box: Route(
            tuple(slot for slot, _ in groupby([start, *(slot for moved, slot in stops if moved == box)])),
            tuple(
                dict.fromkeys(robot for robot, owned in [*rows("fetches"), *rows("delivers")] if owned == box)
            ),
        )
        for box, start in rows("in")
    }
    earlier = {row[0]: row[1] for row in rows("follows")}
    order = [names[robot] for robot in robots if names[robot] not in earlier]
    for robot in order:
        order += [later for later in earlier if earlier[later] == robot]
    return Warehouse(
        tuple(order),
        {row[0]: row[1] for row in rows("reach")},
        routes,
        shared=tuple(slot for (slot,) in rows("shared")),
        rules=tuple(rule for rule in RULES if rule in rules or (rule == "in-turn" and earlier)),
        first=next((robot for (robot,) in rows("leads")), None),
    )
