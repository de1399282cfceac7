"""Changes a problem's actions and adds to its vocabulary, with names that are surely free."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import count

from nsplan.pddl import Action, Atom, DurativeAction, Effect, Formula, Parameter, Problem
from nsplan.pddl.logic.compression import compress
from nsplan.pddl.model.domain import Rule
from nsplan.pddl.model.formulas import conjunction
from nsplan.pddl.model.frozen import FrozenDict


class Editor:
    """A durative action is edited as it is written. Its form as one step is derived from that."""

    def __init__(self, problem: Problem) -> None:
        self.original, domain = problem, problem.domain
        self.prefix = _free_prefix(problem)
        """No name in the problem starts with this."""
        self.predicates = dict(domain.predicates)
        self.strata: list[tuple[Rule, ...]] = list(domain.strata)
        self.facts: set[Atom] = set()
        self._constants = dict(domain.constants)
        self._changed: dict[str, Action | DurativeAction] = {}
        self._numbers = count(1)

    def fresh(self, hint: str) -> str:
        return f"{self.prefix}{hint}-{next(self._numbers)}"

    def declare(self, hint: str, parameters: tuple[Parameter, ...] = ()) -> Atom:
        """A new predicate, applied to its parameters."""
        self.predicates[name := self.fresh(hint)] = parameters
        return Atom(name, tuple(parameter.name for parameter in parameters))

    def mention(self, objects: Iterable[str]) -> None:
        """Let the domain name these objects."""
        self._constants.update({name: self.original.objects[name] for name in objects})

    def action(self, name: str) -> Action | DurativeAction:
        domain = self.original.domain
        return self._changed.get(name) or domain.durative_actions.get(name) or domain.actions[name]

    def put(self, action: Action | DurativeAction) -> None:
        """Add an action, or replace the one of its name."""
        self._changed[action.name] = action

    def change(
        self, name: str, start: Callable[[Action], Action], end: Callable[[Action], Action] | None = None
    ) -> None:
        """Change an action's first instant; and its last, if it takes time."""
        action = self.action(name)
        if isinstance(action, Action):
            self.put(start(action))
        else:
            self.put(replace(action, start=start(action.start), end=end(action.end) if end else action.end))

    def require(self, name: str, *conditions: Formula) -> None:
        """A step of this action can start only where these hold."""
        self.change(name, lambda a: replace(a, precondition=conjunction([a.precondition, *conditions])))

    def problem(self) -> Problem:
        problem = self.original
        durative = {name: a for name, a in self._changed.items() if isinstance(a, DurativeAction)}
        domain = replace(
            problem.domain,
            constants=FrozenDict(self._constants),
            predicates=FrozenDict(self.predicates),
            durative_actions=FrozenDict({**problem.domain.durative_actions, **durative}),
            strata=tuple(self.strata),
        )
        steps = {
            name: action if isinstance(action, Action) else compress(action, domain, problem.objects)
            for name, action in self._changed.items()
        }
        domain = replace(domain, actions=FrozenDict({**domain.actions, **steps}))
        return replace(problem, domain=domain, init=problem.init | self.facts)


def also(*effects: Effect) -> Callable[[Action], Action]:
    """The change that gives an instant these further effects."""
    return lambda action: replace(action, effects=(*action.effects, *effects))


def _free_prefix(problem: Problem) -> str:
    domain, prefix = problem.domain, "nsplan-"
    names = (*domain.predicates, *domain.functions, *domain.types, *domain.actions, *problem.objects)
    taken = [lower for name in names if (lower := name.lower()).startswith(prefix)]
    while any(name.startswith(prefix) for name in taken):
        prefix += "x-"
    return prefix
