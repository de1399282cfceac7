"""Regression through an action schema, with which constraints are compiled into its precondition.

It sees through derived predicates, and simplifies by the problem's objects. Nothing is grounded.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from nsplan.atom import Atom
from nsplan.budget import checkpoint
from nsplan.errors import InputError
from nsplan.pddl.logic.regression import updated
from nsplan.pddl.logic.simplification import ExistentialCase, Simplifier, any_of, equal, negation
from nsplan.pddl.model.actions import Action, Assignment, Effect
from nsplan.pddl.model.domain import Domain, Rule
from nsplan.pddl.model.formulas import (
    And,
    Comparison,
    Exists,
    Expression,
    Forall,
    Formula,
    Not,
    Or,
    bind,
    bind_expression,
    literals,
    normal_form,
    required_atoms,
    substitute,
    terms_in,
)
from nsplan.pddl.model.problem import Problem

_Update = tuple[Atom, Effect, Assignment]


def symbols(formula: Formula) -> set[str]:
    """The predicates and functions that the formula names."""
    return {atom.predicate for atom in (*(atom for atom, _ in literals(formula)), *terms_in(formula))}


def with_dependents(domain: Domain, changed: set[str]) -> set[str]:
    """These predicates and functions, and the derived predicates that rest on them."""
    found = set(changed)
    for stratum in domain.strata:
        while more := {rule.predicate for rule in stratum if symbols(rule.body) & found} - found:
            found |= more
    return found


class CannotRegressError(InputError):
    """No precondition says when the action keeps the rule. Only a search that replays each step can."""


class ActionRegression(Simplifier):
    """Regression through one action.

    A derived predicate is replaced by its definition. Where definitions are recursive, each gets a copy
    that speaks of the state after the action, under a name that starts with `prefix`.
    """

    def __init__(self, problem: Problem, action: Action, prefix: str) -> None:
        super().__init__(problem, action)
        self.action, self._prefix = action, prefix
        changed = {
            atom.predicate
            for effect in action.effects
            for atom in (*effect.adds, *effect.deletes, *(change.term for change in effect.assignments))
        }
        self._changed = with_dependents(problem.domain, changed)
        self._rules = [rule for stratum in problem.domain.strata for rule in stratum]
        self._copied: set[str] = set()

    def affects(self, formula: Formula) -> bool:
        return not self._changed.isdisjoint(symbols(formula))

    def after(self, formula: Formula) -> Formula:
        """Holds before the action exactly if the formula holds after it."""
        if not self.affects(formula):
            return self.apart(formula, {})
        match formula:
            case Atom(predicate, args) if self._is_recursive(predicate):
                self._copied.add(predicate)
                return Atom(self._prefix + predicate, (*args, *(name for name, _ in self.action.parameters)))
            case Atom(predicate) if predicate in self.problem.domain.derived:
                return self.after(self._definition(formula))
            case Atom():
                stays = And((formula, Not(any_of(self._causes(formula, False)))))
                return Or((any_of(self._causes(formula, True)), stays))
            case Comparison():
                return self._compared(formula, list(self._updates(formula)), {})
            case Not(part):
                return Not(self.after(part))
            case And(parts) | Or(parts):
                return type(formula)(tuple(map(self.after, parts)))
            case Exists(variables, body) | Forall(variables, body):
                variables, renaming = self.fresh(variables)
                return type(formula)(variables, self.after(bind(body, renaming)))

    def achieving(self, formula: Formula) -> list[ExistentialCase]:
        """One of these holds if the action turns the formula true, and none if it is false afterwards.

        They look only at what the action changes, which keeps them short and about its own objects.
        """
        checkpoint()
        if not self.affects(formula):
            return []
        match formula := normal_form(formula):
            case Atom(predicate) | Not(Atom(predicate)) if self._is_recursive(predicate):
                return [ExistentialCase((), self.after(formula))]
            case Atom(predicate) if predicate in self.problem.domain.derived:
                return self.achieving(self._definition(formula))
            case Not(Atom(predicate) as atom) if predicate in self.problem.domain.derived:
                return self.achieving(negation(self._definition(atom)))
            case Atom():
                return list(self._causes(formula, True))
            case Not(Atom() as atom):
                return [
                    case.also(Not(any_of(self._causes(atom, True)))) for case in self._causes(atom, False)
                ]
            case Or(parts):
                return [case for part in parts for case in self.achieving(part)]
            case And(parts):
                return [
                    case.also(*map(self.after, parts[:number] + parts[number + 1 :]))
                    for number, part in enumerate(parts)
                    for case in self.achieving(part)
                ]
            case Exists(variables, body) | Forall(variables, body):
                variables, renaming = self.fresh(variables)
                rest = [self.after(formula)] if isinstance(formula, Forall) else []
                return [
                    case.also(*rest, variables=variables) for case in self.achieving(bind(body, renaming))
                ]
        updates = self._updates(formula)
        return [self._hits(e, change.term, term)[0].also(self.after(formula)) for term, e, change in updates]

    def copies(self) -> list[tuple[Rule, ...]]:
        """The strata that define the copies used so far."""
        found: dict[Rule, Rule] = {}
        while waiting := [
            rule for rule in self._rules if rule.predicate in self._copied and rule not in found
        ]:
            for rule in waiting:
                variables, renaming = self.fresh(rule.parameters)
                body = self.simplified(self.after(self.apart(rule.body, renaming)))
                body = And((*required_atoms(self.action.precondition), body))
                found[rule] = Rule(self._prefix + rule.predicate, (*variables, *self.action.parameters), body)
        strata = (
            tuple(found[rule] for rule in stratum if rule in found) for stratum in self.problem.domain.strata
        )
        return list(filter(None, strata))

    def _is_recursive(self, predicate: str) -> bool:
        """Whether replacing derived predicates by their definitions would never end."""
        uses: dict[str, set[str]] = {}
        waiting = {predicate}
        while waiting:
            name = waiting.pop()
            uses[name] = {
                used for rule in self._rules if rule.predicate == name for used in symbols(rule.body)
            }
            waiting |= uses[name] - uses.keys()
        try:
            TopologicalSorter(uses).prepare()
        except CycleError:
            return True
        return False

    def _definition(self, atom: Atom) -> Formula:
        cases = []
        for rule in self._rules:
            if rule.predicate == atom.predicate:
                variables, renaming = self.fresh(rule.parameters)
                same = equal([name for name, _ in variables], atom.args)
                cases.append(ExistentialCase(variables, And((same, self.apart(rule.body, renaming)))))
        return any_of(cases)

    def _causes(self, atom: Atom, truth: bool) -> Iterator[ExistentialCase]:
        for effect in self.action.effects:
            for changed in effect.adds if truth else effect.deletes:
                if changed.predicate == atom.predicate:
                    yield self._hits(effect, changed, atom)[0]

    def _hits(self, effect: Effect, changed: Atom, atom: Atom) -> tuple[ExistentialCase, dict[str, str]]:
        """When the effect takes place and what it changes is this atom; and the names of its variables."""
        variables, renaming = self.fresh(effect.variables)
        same = equal(changed.bind(renaming).args, atom.args)
        return ExistentialCase(variables, And((same, self.apart(effect.condition, renaming)))), renaming

    def _updates(self, formula: Formula) -> Iterator[_Update]:
        for term in dict.fromkeys(terms_in(formula)):
            for effect in self.action.effects:
                yield from (
                    (term, effect, a) for a in effect.assignments if a.term.predicate == term.predicate
                )

    def _compared(
        self, formula: Comparison, updates: Sequence[_Update], new: Mapping[Atom, Expression]
    ) -> Formula:
        """The comparison of the new values, with a case for each assignment that may or may not apply."""
        checkpoint()
        if not updates:
            return Comparison(formula.operator, substitute(formula.left, new), substitute(formula.right, new))
        (term, effect, change), *rest = updates
        if any(name not in change.term.args for name, _ in effect.variables):
            raise CannotRegressError(
                f"no plan can be made for a constraint on {term.predicate}, which {self.action.name} changes "
                "once for each of many objects; state the limit in that action's precondition"
            )
        case, renaming = self._hits(effect, change.term, term)
        amount = bind_expression(change.amount, renaming)
        value = updated(change._replace(amount=amount), new.get(term, term))
        applied = any_of([case.also(self._compared(formula, rest, {**new, term: value}))])
        return Or((applied, And((Not(any_of([case])), self._compared(formula, rest, new)))))
