"""Tells action costs, which keep a task classical, from other numbers."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from nsplan.atom import Atom
from nsplan.pddl.model.actions import Action, Assignment, Effect
from nsplan.pddl.model.domain import TOTAL_COST, Domain
from nsplan.pddl.model.formulas import terms_in
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.names import Names
from nsplan.pddl.model.numeric import ASSIGNMENTS
from nsplan.pddl.model.problem import Metric, Problem
from nsplan.pddl.model.syntax import Group, Node, Source, Word, parse_nodes
from nsplan.pddl.reading.formula_reader import COMPARISONS, OPERATORS, parenthesized
from nsplan.pddl.reading.sections import number


def counter_name(node: Node) -> str:
    """The name in `(name)` or a bare `name`, in lower case; "" for anything else."""
    if isinstance(node, Word):
        return node.lower()
    return node.head if len(node) == 1 else ""


def is_assignment(node: Group, predicates: Names) -> bool:
    """A predicate may be called `assign` too."""
    if node.head not in ASSIGNMENTS:
        return False
    return not predicates.find(node.head) or any(isinstance(part, Group) for part in node)


def mentions(node: Node, names: Collection[str]) -> bool:
    if isinstance(node, Word):
        return node.lower() in names
    return any(mentions(part, names) for part in node)


def cost_counter(sections: Iterable[Group], predicates: Names, functions: Names) -> Node | None:
    """The counter that holds the actions' costs, where the domain first names it.

    It is only ever increased, by fixed amounts and under no condition, and nothing reads it.
    It may have a name other than `total-cost` if it is the only number that the domain changes or compares.
    """
    uses = [use for section in sections for use in _numeric_uses(section, predicates, functions, False)]
    changed = {parenthesized(node[1]).head for node, _ in uses if node.head in ASSIGNMENTS}
    if TOTAL_COST in changed:
        uses = [(node, conditional) for node, conditional in uses if mentions(node, [TOTAL_COST])]
    elif len(changed) != 1:
        return None
    for node, conditional in uses:
        if conditional or node.head != "increase" or not counter_name(node[1]):
            return None
        if parenthesized(node[2]).head in (*OPERATORS, *changed):
            return None
        if TOTAL_COST not in changed and (number(node[2]) or 0) < 0:
            return None
    return uses[0][0][1]


def _numeric_uses(
    node: Group, predicates: Names, functions: Names, conditional: bool
) -> Iterator[tuple[Group, bool]]:
    """Each assignment and comparison, and whether it stands under `when` or `forall`."""
    head = node.head
    if len(node) == 3 and (head in COMPARISONS or is_assignment(node, predicates)):
        if head != "=" or any(isinstance(part, Group) or functions.find(part) for part in node):
            yield node, conditional
        return
    for part in node:
        if isinstance(part, Group):
            yield from _numeric_uses(part, predicates, functions, conditional or head in ("when", "forall"))


def with_cost_as_fluent(domain: Domain) -> Domain:
    """The domain for a problem that reads the cost counter, which is then a number like any other."""
    counter = Atom(domain.cost_name)

    def counting(action: Action) -> Action:
        increases = tuple(Assignment("increase", counter, cost) for cost in action.costs)
        effects = (*action.effects, Effect(assignments=increases)) if increases else action.effects
        return replace(action, effects=effects, costs=())

    others = {name: signature for name, signature in domain.functions.items() if name != TOTAL_COST}
    return replace(
        domain,
        functions=FrozenDict({**others, counter.predicate: ()}),
        actions=FrozenDict({name: counting(action) for name, action in domain.actions.items()}),
        cost_name=TOTAL_COST,
        warnings=tuple(finding for finding in domain.warnings if finding.kind != "cost-name"),
    )


def counting_cost(problem: Problem, coming: Iterable[object] = ()) -> Problem:
    """If a goal or a rule, added or `coming`, reads the cost counter, the problem with that as a number."""
    domain, counter = problem.domain, Atom(TOTAL_COST)
    if TOTAL_COST not in domain.functions or TOTAL_COST in domain.numeric_fluents:
        return problem
    conditions = [problem.goal, *(part for rule in problem.all_rules for part in rule.conditions)]
    nodes = [node for rule in coming for node in parse_nodes(Source(str(rule)))]
    is_coming = any(mentions(node, [TOTAL_COST, domain.cost_name]) for node in nodes)
    if not is_coming and not any(counter in terms_in(condition) for condition in conditions):
        return problem
    counting = replace(with_cost_as_fluent(replace(domain, cost_name=TOTAL_COST)), cost_name=domain.cost_name)
    return replace(
        problem,
        domain=counting,
        values={counter: 0, **problem.values},
        metric=Metric("minimize", counter) if problem.minimize_cost else problem.metric,
        minimize_cost=False,
    )
