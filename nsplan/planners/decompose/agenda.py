"""Decides which goals come next, and which are so alike that one trip may serve several."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice, product

from nsplan.analysis.structure.ordering import AgendaItem, serves
from nsplan.budget import checkpoint
from nsplan.pddl import And, Atom, Forall, Formula, Problem
from nsplan.pddl.model.formulas import bind, conjuncts
from nsplan.planners.decompose.scope import Scopes

# A `forall` with this many instances stays one goal.
_MAX_INSTANCES = 100_000
# How many facts, of one predicate and position, are compared to tell whether two goals are alike.
_MAX_CONTEXT = 12


def units(problem: Problem, goal: Formula) -> list[Formula]:
    """The smallest conditions whose conjunction is the goal."""
    found: dict[Formula, None] = {}
    for part in conjuncts(goal):
        if isinstance(part, Forall):
            names = [name for name, _ in part.variables]
            rows = list(islice(product(*(problem.objects_of(t) for _, t in part.variables)), _MAX_INSTANCES))
            if len(rows) < _MAX_INSTANCES:
                cases = And(tuple(bind(part.body, dict(zip(names, row, strict=True))) for row in rows))
                found.update(dict.fromkeys(conjuncts(cases)))
                continue
        found[part] = None
    return list(found)


class Agenda:
    """Ranks goals, and groups those that are interchangeable into families."""

    def __init__(
        self, scopes: Scopes, goals: Sequence[Formula], starting_points: Callable[[], Iterable[str]] = tuple
    ) -> None:
        self.scopes, self._starting_points = scopes, starting_points
        self.distances: Mapping[Formula, float] = {}
        atoms = [goal for goal in goals if isinstance(goal, Atom)]
        self._mentions = Counter(arg for atom in atoms for arg in atom.args)
        self._serves = serves(scopes.problem.domain, {atom.predicate for atom in atoms})

    def subject(self, atom: Atom) -> str:
        """The object that the goal is about: the one that the fewest goals name."""
        return min(atom.args, key=self._mentions.__getitem__, default="")

    def rank(self, goal: Formula) -> tuple[int, int]:
        """Goals about the means, such as where a scarce vehicle ends, come after those about the cargo."""
        if not isinstance(goal, Atom):
            return len(self._serves), 0
        peers = len(self.scopes.members[self.scopes.kinds[goal.args[0]]]) if goal.args else 0
        return self._serves[goal.predicate], -peers

    def likeness(self, goal: Formula) -> object:
        """Equal for goals that ask the same of objects of the same kinds."""
        return (goal.predicate, *map(self.scopes.kinds.get, goal.args)) if isinstance(goal, Atom) else goal

    def families(self, items: Sequence[AgendaItem]) -> Iterator[deque[AgendaItem]]:
        """Queues of interchangeable items. The caller takes at least one from each queue that it gets."""

        def sort(item: AgendaItem) -> object:
            return item.is_free and (self.likeness(item.goals[0]), self.distances.get(item.goals[0]))

        for key, run in groupby(items, sort):
            if key:
                yield from self._tour(list(run))
            else:
                yield from (deque([item]) for item in run)

    def _tour(self, items: list[AgendaItem]) -> Iterator[deque[AgendaItem]]:
        """Each family starts, if one can, at an object where the last one ended."""
        families: defaultdict[object, deque[AgendaItem]] = defaultdict(deque)
        starting_at: defaultdict[str, deque[deque[AgendaItem]]] = defaultdict(deque)
        for item in items:
            checkpoint()
            key, context = self._context(item.goals[0])
            if key not in families:
                for name in context:
                    starting_at[name].append(families[key])
            families[key].append(item)
        for family in families.values():
            while family:
                current: deque[AgendaItem] | None = family
                while current:
                    goal = current[0].goals[0]
                    yield current
                    ends = [*self._starting_points()] or (goal.args if isinstance(goal, Atom) else ())
                    current = next(filter(None, (_next_open(starting_at[end]) for end in ends)), None)

    def _context(self, goal: Formula) -> tuple[object, list[str]]:
        """The goal and its subject's facts without the subject, and the other objects in those facts."""
        if not isinstance(goal, Atom) or self._mentions[subject := self.subject(goal)] != 1:
            return goal, []
        blank = {subject: ""}
        facts = [
            Atom(predicate, row).bind(blank)
            for predicate, rows in self.scopes.facts_of(subject, min_arity=2)
            for row in islice(rows, _MAX_CONTEXT)
        ]
        return (goal.bind(blank), frozenset(facts)), [arg for fact in facts for arg in fact.args if arg]


def _next_open(families: deque[deque[AgendaItem]]) -> deque[AgendaItem] | None:
    while families and not families[0]:
        families.popleft()
    families.rotate(-1)
    return families[-1] if families else None
