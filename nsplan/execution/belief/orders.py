"""What is asked for: the orders under way, and the rules that came with each."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from nsplan.execution.record.ending import Ending, EpisodeEnded
from nsplan.execution.record.episode import Episode
from nsplan.language.formulation import Formulation
from nsplan.language.objectives import Objective, named, preferences_of
from nsplan.language.scenes import SceneLike
from nsplan.pddl import And, Atom, Constraint, Forall, Formula, Or, Problem
from nsplan.pddl.model.formulas import conjunction, conjuncts, normal_form, objects_in
from nsplan.pddl.model.temporal import TimedLiteral
from nsplan.pddl.state.state import State


@dataclass(frozen=True)
class Request:
    """A goal and its rules, with what the words add to the world's own reports."""

    goal: Formula | None
    rules: tuple[Constraint, ...] = ()
    objects: Mapping[str, str] = field(default_factory=dict)
    facts: tuple[Atom, ...] = ()
    values: Mapping[Atom, float] = field(default_factory=dict)
    formulation: Formulation | None = None
    timed_facts: tuple[TimedLiteral, ...] = ()
    """Their times count from the request."""
    objectives: tuple[Objective, ...] = ()
    given_rules: tuple[Constraint, ...] = ()
    """Those of the rules that came as PDDL, or from earlier requests."""
    old_facts: tuple[Atom, ...] = ()
    old_values: Mapping[Atom, float] = field(default_factory=dict)
    """What was believed, and gives way to `facts` and `values`."""


@dataclass(eq=False)
class Order:
    """Words from their arrival to their outcome. Without an `on_end`, that is part of the episode's own."""

    words: Formula | str
    priority: float = 0
    future: Future[Episode] | None = None
    on_end: Callable[[Episode], None] | None = None
    scene: SceneLike | None = None
    facts: tuple[Atom | str, ...] = ()
    constraints: tuple[str | Constraint, ...] = ()
    is_from_world: bool = False
    arrived: float = field(default_factory=time.monotonic)
    since: float | None = None
    """When it came, on the belief's clock. Its deadlines count from then."""
    request: Request = field(default_factory=lambda: Request(None))
    goal: Formula | None = None
    """The request's, without what was withdrawn since."""
    rules: list[tuple[Constraint, float]] = field(default_factory=list)
    """Those that it still answers for, each with the time from which it counts."""
    objectives: list[Objective] = field(default_factory=list)
    """The request's, under names that no other order's have."""
    left_out: list[str] = field(default_factory=list)
    """The withdrawn objects that its goal asked something of."""
    is_vetted: bool = False
    """Whether a person is shown its reading."""
    is_confirmed: bool = True
    is_set_aside: bool = False
    ending: EpisodeEnded | None = None
    is_superseded: bool = False
    """Whether the world has passed on a goal in its place, which answers for it."""
    displaced: list[Order] = field(default_factory=list)
    """The orders that it superseded without a word about them. They go on if it never gets a plan."""
    _was_cancelled: bool = False

    def open_episode(self, words: str) -> None:
        """Make it an episode's first, in these words. A correction leaves nothing of the last reading."""
        self.words, self.rules, self.left_out, self.on_end, self.ending = words, [], [], None, None

    def qualified(self, ending: EpisodeEnded | Episode) -> str:
        """The reason, with what it no longer asked for."""
        without = f"; {', '.join(self.left_out)} had been withdrawn" if self.left_out else ""
        return ending.reason if ending.reason.endswith(without) else ending.reason + without

    @property
    def is_cancelled(self) -> bool:
        return self._was_cancelled or (self.future is not None and self.future.cancelled())

    def take_future(self) -> Future[Episode] | None:
        """For the one answer that it gets, unless it was cancelled. Until now, it could be."""
        future, self.future = self.future, None
        if future and not future.set_running_or_notify_cancel():
            self._was_cancelled = True  # A resumed episode must not go on with it.
            return None
        return future

    @property
    def timed_facts(self) -> list[TimedLiteral]:
        """On the belief's clock."""
        return [fact._replace(time=fact.time + (self.since or 0)) for fact in self.request.timed_facts]

    @property
    def debts(self) -> list[tuple[Constraint, float]]:
        return [(rule, since) for rule, since in self.rules if rule.meaning.is_owed]


class OrdersEnded(EpisodeEnded):
    """These orders are over. The episode is too, unless there are others."""

    def __init__(self, status: Ending, reason: str, orders: Iterable[Order]) -> None:
        super().__init__(status, reason)
        self.orders = list(orders)


class Orders:
    """A plan is for the `focused` orders. The rest are set aside: their bans bind, and their debts wait."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.every: list[Order] = []
        """All that have arrived during the present task."""
        self.inbox: list[Order] = []
        """Those that have not been read."""
        self.open: list[Order] = []
        self.accepted: list[Order] = []
        """The open ones, and those that were."""
        self.kept: list[Formula] = []
        """The goals that were met while other orders went on. A plan leaves them so where it can."""

    @property
    def focused(self) -> list[Order]:
        return [order for order in self.open if not order.is_set_aside]

    @property
    def goal(self) -> Formula | None:
        goals = [order.goal for order in self.focused if order.goal is not None]
        goals += filter(self._state.holds, self.kept if goals else ())
        return conjunction(goals) if len(goals) > 1 else next(iter(goals), None)

    @property
    def are_several(self) -> bool:
        """Whether the outcome of one open order is not that of the whole episode."""
        return len(self.open) > 1 or any(order.on_end for order in self.every)

    @property
    def is_a_ban_broken(self) -> bool:
        """A missed deadline is not that: it concerns only its own order."""
        return not all(rule.meaning.is_owed for rule in self._state.broken)

    @property
    def is_confirmed(self) -> bool:
        return all(order.is_confirmed for order in self.open)

    def receive(self, order: Order) -> None:
        self.every.append(order)
        self.inbox.append(order)

    def add(self, order: Order, request: Request) -> None:
        order.since = since = self._state.now if order.since is None else order.since
        order.request, order.goal = request, request.goal
        order.rules += [(rule, since) for rule in request.rules]
        if order not in self.every:
            self.every.insert(0, order)  # The first, which the first look may have overtaken.
        self.open.append(order)
        self.accepted.append(order)
        self._state.add_rules(request.rules, since)
        order.objectives = named(request.objectives, f"wish-{self.every.index(order) + 1}")
        if order.objectives:
            self._state.add_preferences(preferences_of(order.objectives), since=since)
        if request.timed_facts:
            self._state.expect(order.timed_facts)
            self._state.set_clock(self._state.now)

    def focus(self, orders: Collection[Order]) -> None:
        for order in self.open:
            if order.is_set_aside and order in orders:
                for rule, since in order.debts:
                    self._state.add_rules([rule], since)
            elif not order.is_set_aside and order not in orders:
                paid = [debt for debt in order.debts if debt[0].meaning.is_awaited and not self._owes([debt])]
                self._withdraw(order.debts)
                order.rules = [rule for rule in order.rules if rule not in paid]
            order.is_set_aside = order not in orders
        self._state.follow_rules()

    def close(self, order: Order, ending: EpisodeEnded) -> None:
        """What it forbids stays forbidden, unless it was never agreed to or was broken from the start."""
        order.ending = ending
        if order in self.open:
            self.focus([*self.focused, order])
            self.open.remove(order)
            if order.objectives:
                self._state.withdraw_preferences(preferences_of(order.objectives), order.since or 0)
                order.objectives = []
            self._withdraw(
                [r for r in order.rules if not order.is_confirmed or r in order.debts or self._breaks(r)]
            )
        if ending.status == Ending.SUCCESS and order.goal is not None:
            self.kept.append(order.goal)

    def supersede(self, old: Order, new: Order) -> None:
        """Call it before closing the old one. Its rules stay, with the new one to answer for them."""
        new.rules, old.rules, old.is_superseded = [*new.rules, *old.rules], [], True

    def restore_displaced(self, order: Order) -> None:
        for old in order.displaced:
            old.rules = [rule for rule in order.rules if rule[0] not in order.request.rules]
            order.rules = [rule for rule in order.rules if rule not in old.rules]
            old.ending, old.is_superseded = None, False
            self.open.append(old)
        order.displaced = []

    def is_in_debt(self, order: Order) -> bool:
        return self._owes(order.rules)

    def wishes_more(self, order: Order) -> bool:
        """Whether its goal is not all that it asks for."""
        names = {wish.name for wish in preferences_of(order.objectives)}
        if names and any(each.name in names for each in self._state.preferences.violated()):
            return True
        return order.goal == And() and len(names) < len(order.objectives)

    def broken_by(self, order: Order) -> list[Constraint]:
        return [rule for rule, since in order.rules if self._breaks((rule, since))]

    def leave_out(self, order: Order, name: str) -> None:
        """Drop what the order's goal asks of this object."""
        parts = conjuncts(order.goal or And())
        rest = [_without(self._state.problem, part, name) for part in parts if name not in objects_in(part)]
        if list(parts) != rest:
            order.goal = And(tuple(rest))
            order.left_out.append(name)
        self.kept = [goal for goal in self.kept if name not in objects_in(goal)]

    def _owes(self, rules: Iterable[tuple[Constraint, float]]) -> bool:
        unfinished = set(self._state.rules.unfinished())
        return any(unfinished.intersection(self._state.rules.instances(*rule)) for rule in rules)

    def _breaks(self, rule: tuple[Constraint, float]) -> bool:
        state = self._state
        return bool(state.broken) and not set(state.broken).isdisjoint(state.rules.instances(*rule))

    def _withdraw(self, rules: Iterable[tuple[Constraint, float]]) -> None:
        for rule, since in rules:
            self._state.withdraw_rules([rule], since)


def for_each_object(rule: Constraint) -> Iterator[Constraint]:
    """What "all by then" asks of each. That binds one found later, though the rest had met the rule."""
    taken = {variable.name for variable in rule.variables}
    for part in conjuncts(normal_form(rule.conditions[0])) if rule.meaning.is_awaited else ():
        if isinstance(part, Forall) and taken.isdisjoint(variable.name for variable in part.variables):
            yield replace(rule, conditions=(part.body,), variables=(*rule.variables, *part.variables))


def _without(problem: Problem, part: Formula, name: str) -> Formula:
    if not isinstance(part, Forall):
        return part
    excuses = [Atom("=", (v.name, name)) for v in part.variables if name in problem.objects_of(v.types)]
    return Forall(part.variables, Or((*excuses, part.body))) if excuses else part
