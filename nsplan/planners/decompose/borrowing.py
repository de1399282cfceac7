"""What steps take for their cargo and have to give back, such as the slot in which a plate is left."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from nsplan.analysis.structure.kinds import Kind
from nsplan.pddl import Action, Atom, Comparison, Formula, Not, Problem, Step
from nsplan.pddl.model.formulas import (
    bind,
    conjuncts,
    literals,
    normal_form,
    objects_in,
    required_atoms,
    terms,
    terms_in,
)
from nsplan.pddl.model.numeric import evaluate
from nsplan.pddl.model.steps import binding_of
from nsplan.pddl.state.simulator import Simulator


class _Lent(NamedTuple):
    """The predicates and functions lent to one kind of cargo, and each action's conditions on them."""

    symbols: set[str]
    conditions: dict[str, list[Formula]]


class Borrowing:
    """A thing is lent if only steps with cargo take and free it. A robot's place or charge is not."""

    def __init__(self, problem: Problem, kinds: Mapping[str, Kind], goals: Sequence[Atom]) -> None:
        self._problem, self._kinds = problem, kinds
        deleted = {atom.predicate for effect in problem.domain.effects for atom in effect.deletes}
        self._ends = {goal for goal in goals if goal.predicate in deleted}
        self._by_kind: dict[Kind, _Lent] = {}

    def lends_to(self, name: str) -> bool:
        return bool(self._lent(name).symbols)

    def is_lent(self, term: Atom, cargo: set[str]) -> bool:
        return cargo.isdisjoint(term.args) and any(term.predicate in self._lent(n).symbols for n in cargo)

    def needed(self, steps: Sequence[Step], cargo: set[str]) -> Iterator[Formula]:
        """The conditions of these steps on what is lent."""
        for name in sorted(cargo):
            for step in steps:
                for part in self._lent(name).conditions[step.name]:
                    if cargo.isdisjoint(objects_in(condition := bind(part, binding_of(self._problem, step)))):
                        yield condition

    def to_restore(self, simulator: Simulator, steps: Sequence[Step], cargo: set[str]) -> list[Formula]:
        """Takes the steps. Gives what must hold afterwards, if they are to serve more cargo as well."""
        on_the_way = [step for step in steps if not self._is_last_move(step)]
        own = self.needed([step for step in on_the_way if not self.is_for_others(step, cargo)], cargo)
        wanted = with_room(simulator, [part for part in own if simulator.holds(part)])
        for step in steps:
            simulator.apply(step)
            # Other cargo that is pushed aside must not fill a place either.
            if (handled := self._like(step, cargo)) and not self._is_last_move(step):
                wanted += [part for part in self.needed([step], handled) if not simulator.holds(part)]
        return list(dict.fromkeys(wanted))

    def _like(self, step: Step, cargo: set[str]) -> set[str]:
        kinds = {self._kinds[name] for name in cargo}
        return {name for name in step.args if self._kinds[name] in kinds}

    def is_for_others(self, step: Step, cargo: set[str]) -> bool:
        return cargo.isdisjoint(step.args) and bool(self._like(step, cargo))

    def _is_last_move(self, step: Step) -> bool:
        """Whether it puts something where the goal wants it, so that what it takes stays taken."""
        added = (a for effect in self._problem.domain.actions[step.name].effects for a in effect.adds)
        return any(atom.bind(binding_of(self._problem, step)) in self._ends for atom in added)

    def _lent(self, name: str) -> _Lent:
        if (kind := self._kinds[name]) not in self._by_kind:
            actions, roles = self._problem.domain.actions.values(), self._roles(kind)
            changes = {change for action in actions for change in _changes(action)}
            others = (action for action in actions if not self._handles(action, kind, roles))
            symbols = {symbol for symbol, is_up in changes if (symbol, not is_up) in changes}
            symbols -= {symbol for action in others for symbol, _ in _changes(action)}
            parts = {action.name: conjuncts(normal_form(action.precondition)) for action in actions}
            conditions = {key: [p for p in own if _symbols(p) & symbols] for key, own in parts.items()}
            self._by_kind[kind] = _Lent(symbols, conditions)
        return self._by_kind[kind]

    def _roles(self, kind: Kind) -> set[tuple[str, int]]:
        """The places in changing facts that objects of this kind have, at the start or in the goal."""
        problem = self._problem
        facts = (*problem.init, *(atom for atom, _ in literals(problem.goal)))
        changing = (fact for fact in facts if fact.predicate in problem.domain.fluents)
        return {(p, i) for p, args in changing for i, arg in enumerate(args) if self._kinds.get(arg) == kind}

    def _handles(self, action: Action, kind: Kind, roles: set[tuple[str, int]]) -> bool:
        domain, required = self._problem.domain, required_atoms(action.precondition)
        atoms = (*required, *(atom for effect in action.effects for atom in effect.adds))
        for name, types in action.parameters:
            traits = {p for p, args in required if args == (name,) and p not in domain.fluents}
            # Where types say nothing, the parameter's place in facts must.
            has_role = bool(domain.types or traits) or any(
                (p, i) in roles for p, args in atoms for i, arg in enumerate(args) if arg == name
            )
            if domain.fits(kind[0], types) and traits.issubset(kind[1:]) and has_role:
                return True
        return False


def with_room(simulator: Simulator, conditions: Sequence[Formula]) -> list[Formula]:
    """The conditions, with each comparison that holds made to ask for as much room as there is now."""
    found: list[Formula] = []
    for condition in dict.fromkeys(conditions):
        core = condition.part if isinstance(condition, Not) else condition
        if not isinstance(core, Comparison) or core.operator == "=" or not simulator.holds(condition):
            found.append(condition)
            continue
        is_left_greater = core.operator.startswith(">") != isinstance(condition, Not)
        for side, is_greater in ((core.left, is_left_greater), (core.right, not is_left_greater)):
            if any(terms(side)) and (value := evaluate(side, simulator.values, {})) is not None:
                found.append(Comparison(">=" if is_greater else "<=", side, value))
    return found


def _changes(action: Action) -> Iterator[tuple[str, bool]]:
    """Each symbol that the action changes, and whether upwards."""
    for effect in action.effects:
        yield from ((atom.predicate, True) for atom in effect.adds)
        yield from ((atom.predicate, False) for atom in effect.deletes)
        yield from ((change.term.predicate, change.operator != "decrease") for change in effect.assignments)


def _symbols(condition: Formula) -> set[str]:
    return {atom.predicate for atom in (*(atom for atom, _ in literals(condition)), *terms_in(condition))}
