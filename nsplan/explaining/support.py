"""Which steps so far have made a condition true."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from nsplan.pddl import And, Atom, Comparison, Exists, Forall, Formula, Not, Or
from nsplan.pddl.model.formulas import TRUE, bind, normal_form, terms_in
from nsplan.pddl.model.numeric import evaluate
from nsplan.pddl.state.effects import Writes
from nsplan.pddl.state.evaluator import Evaluator
from nsplan.pddl.state.happenings import StepPoint

# A step's index, and the literal or comparison that it brought about.
Support = tuple[int, Formula]


class SupportTracker:
    """Who last changed each fact of a state, and who changed each number."""

    def __init__(self, state: Evaluator) -> None:
        self.state = state
        self._setters: dict[Atom, int | None] = {}
        self._updates: defaultdict[Atom, list[tuple[int, float | None, float]]] = defaultdict(list)

    def needs_of(self, point: StepPoint) -> list[Support]:
        """The support of a point's precondition, and of the conditions of the effects that take place."""
        action, binding = point.operator.action, point.binding
        fired = [
            bind(effect.condition, inner)
            for effect in action.effects
            for inner in self.state.solutions(effect.variables, effect.condition, binding)
        ]
        return self.support(And((bind(action.precondition, binding), *fired)))

    def note(self, writes: Writes, index: int | None) -> None:
        """Take in what a step, or the clock, is about to write."""
        for atom, truth in writes.truths().items():
            if self.state.holds(atom) != truth:
                self._setters[atom] = index
        if index is not None:
            for term, value in (writes.values(self.state.values) or {}).items():
                self._updates[term].append((index, self.state.values.get(term), value))

    def support(self, condition: Formula) -> list[Support]:
        return list(dict.fromkeys(self._support(normal_form(condition), set())))

    def _support(self, formula: Formula, unfolded: set[Formula]) -> Iterator[Support]:
        state = self.state
        match formula:
            case And(parts):
                for part in parts:
                    yield from self._support(part, unfolded)
            case Or(parts):
                # A way that holds with no step's help leaves nothing to explain.
                ways = [list(self._support(p, set(unfolded))) for p in parts if state.holds(p)]
                yield from min(ways, key=len, default=[])
            case Exists(variables, body):
                if (witness := next(state.solutions(variables, body, {}), None)) is not None:
                    yield from self._support(bind(body, witness), unfolded)
            case Forall(variables, body):
                for binding in list(state.solutions(variables, TRUE, {})):
                    yield from self._support(bind(body, binding), unfolded)
            case Comparison() | Not(Comparison()):
                yield from ((index, formula) for index in self._helpers(formula))
            case (Atom() as atom) | Not(Atom() as atom):
                if atom.predicate not in state.problem.domain.derived:
                    if (index := self._setters.get(atom)) is not None and state.holds(formula):
                        yield index, formula
                elif formula not in unfolded:
                    unfolded.add(formula)
                    yield from self._support(normal_form(self._definition(atom), formula == atom), unfolded)

    def _definition(self, atom: Atom) -> Formula:
        strata = self.state.problem.domain.strata
        rules = [rule for stratum in strata for rule in stratum if rule.predicate == atom.predicate]
        names = [[name for name, _ in rule.parameters] for rule in rules]
        bindings = [dict(zip(own, atom.args, strict=True)) for own in names]
        return Or(tuple(bind(rule.body, binding) for rule, binding in zip(rules, bindings, strict=True)))

    def _helpers(self, condition: Formula) -> Iterator[int]:
        """The steps that moved one of its numbers the way that the comparison needs."""
        for term in dict.fromkeys(terms_in(condition)):
            for index, old, new in self._updates.get(term, ()):
                if old is None or self._slack(condition, term, new) > self._slack(condition, term, old):
                    yield index

    def _slack(self, condition: Formula, term: Atom, value: float) -> float:
        if isinstance(condition, Not):
            return -self._slack(condition.part, term, value)
        assert isinstance(condition, Comparison)
        values = {t: self.state.values[t] for t in terms_in(condition) if t in self.state.values}
        left, right = (evaluate(s, values | {term: value}, {}) for s in (condition.left, condition.right))
        if left is None or right is None:
            return 0
        if condition.operator == "=":
            return -abs(left - right)
        return left - right if ">" in condition.operator else right - left
