"""A quick proof that there is no plan round what the rules forbid. It holds with time and numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import product

from nsplan.analysis.structure.reachability import TooLarge, needed_facts, reach
from nsplan.budget import Budget, checkpoint
from nsplan.pddl import Action, And, Atom, Exists, Forall, Formula, Not, Or, Problem, Step
from nsplan.pddl.model.formulas import bind, conjuncts, literals, normal_form, required_atoms
from nsplan.pddl.model.steps import binding_of
from nsplan.pddl.state.monitor import instances

_MAX_ACTIONS = 20_000
# Each rule of order takes a pass of its own.
_MAX_ORDERS = 10


def is_cut_off(problem: Problem, budget: Budget) -> bool:
    """Whether the goal breaks a rule, or a fact that must hold at some time is out of reach without that."""
    if not problem.constraints:
        return False
    with suppress(TooLarge), budget.enforced():
        rules = list(instances(problem))
        offenders = _Offenders(problem, [rule.conditions[0] for rule in rules if rule.meaning.is_invariant])
        if offenders.breaks(dict(_literals(problem.goal))):
            return True
        orders = [rule.conditions for rule in rules if rule.meaning.is_precedence]
        for later, earlier in orders[:_MAX_ORDERS]:
            # What comes only after something that cannot be had without it never comes.
            if isinstance(later, Atom) and later.predicate in problem.domain.fluents - problem.domain.derived:
                without = _Offenders(problem, [*offenders.invariants, Not(later)])
                if not _reaches(problem, required_atoms(earlier), without, budget):
                    offenders = without
        return bool(offenders.invariants) and not _reaches(problem, needed_facts(problem), offenders, budget)
    return False


def _reaches(problem: Problem, atoms: Iterable[Atom], offenders: _Offenders, budget: Budget) -> bool:
    reachable, _ = reach(problem, _MAX_ACTIONS, budget, offenders)
    return all(atom in reachable for atom in atoms)


def _literals(condition: Formula) -> Iterator[tuple[Atom, bool]]:
    for part in conjuncts(normal_form(condition)):
        if isinstance(atom := part.part if isinstance(part, Not) else part, Atom):
            yield atom, atom is part


class _Offenders:
    """The steps that surely make an invariant false, at their start or their end."""

    def __init__(self, problem: Problem, invariants: list[Formula]) -> None:
        self._problem, self.invariants = problem, [normal_form(invariant) for invariant in invariants]
        self._changing = problem.domain.fluents | {
            literal.atom.predicate for literal in problem.timed_literals
        }
        self._read = {atom.predicate for invariant in invariants for atom, _ in literals(invariant)}
        self._verdicts: dict[frozenset[tuple[Atom, bool]], bool] = {}

    def __contains__(self, step: object) -> bool:
        assert isinstance(step, Step)
        binding = binding_of(self._problem, step)
        instants = self._problem.domain.instants(step.name)
        return any(self.breaks(certain_effects(instant, binding)) for instant in instants)

    def breaks(self, known: Mapping[Atom, bool]) -> bool:
        """Whether an invariant is false in every state in which these facts are so."""
        key = frozenset(item for item in known.items() if item[0].predicate in self._read)
        if key and key not in self._verdicts:
            truth = partial(self._truth, known)
            self._verdicts[key] = any(
                is_false(self._problem, invariant, truth) for invariant in self.invariants
            )
        return bool(key) and self._verdicts[key]

    def _truth(self, known: Mapping[Atom, bool], atom: Atom) -> bool | None:
        return known.get(atom) if atom.predicate in self._changing else atom in self._problem.init


def certain_effects(instant: Action, binding: Mapping[str, str]) -> dict[Atom, bool]:
    """An add beats a delete, and a conditional one may take place."""
    plain = [effect for effect in instant.effects if effect.is_plain]
    unsure = {atom.predicate for e in instant.effects if not e.is_plain for atom in e.adds}
    known = {a.bind(binding): False for e in plain for a in e.deletes if a.predicate not in unsure}
    return known | {atom.bind(binding): True for e in plain for atom in e.adds}


def is_false(problem: Problem, formula: Formula, truth: Callable[[Atom], bool | None]) -> bool:
    """Whether a condition in normal form is false, whatever the numbers and the facts of no known truth."""
    checkpoint()
    match formula:
        case (Atom() as atom) | Not(Atom() as atom):
            if atom.predicate == "=":
                return (atom.args[0] == atom.args[1]) != (atom is formula)
            return truth(atom) is (atom is not formula)
        case And(parts) | Or(parts):
            return (any if isinstance(formula, And) else all)(is_false(problem, p, truth) for p in parts)
        case Forall(variables, body) | Exists(variables, body):
            rows = product(*(problem.objects_of(types) for _, types in variables))
            cases = (bind(body, dict(zip((name for name, _ in variables), row, strict=True))) for row in rows)
            return (any if isinstance(formula, Forall) else all)(is_false(problem, c, truth) for c in cases)
    return False
