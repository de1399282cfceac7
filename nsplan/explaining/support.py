"""Which steps so far have made a condition true."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from nsplan.pddl import Action, And, Atom, Comparison, Exists, Forall, Formula, Not, Or, Problem
from nsplan.pddl.model.formulas import DURATION, TRUE, bind, normal_form, terms_in
from nsplan.pddl.model.numeric import assigned, evaluate
from nsplan.pddl.state.simulator import Simulator

# A step's index, and the literal or comparison that it brought about.
Support = tuple[int, Formula]


class SupportTracker:
    """A state, and who last changed each fact and who changed each number."""

    def __init__(self, problem: Problem) -> None:
        self.simulator = Simulator(problem)
        self._setters: dict[Atom, int | None] = {}
        self._updates: defaultdict[Atom, list[tuple[int, float | None, float]]] = defaultdict(list)

    def take(self, index: int, action: Action, binding: Mapping[str, str], duration: float) -> list[Support]:
        """Apply an instant's effects. Returns the support of its precondition and its effects' conditions."""
        simulator = self.simulator
        fired = [
            (effect, inner)
            for effect in action.effects
            for inner in simulator.solutions(effect.variables, effect.condition, binding)
        ]
        needs = [bind(action.precondition, binding), *(bind(e.condition, inner) for e, inner in fired)]
        found = self.support(And(tuple(needs)))
        changes = [(change, inner) for effect, inner in fired for change in effect.assignments]
        numbers = assigned(changes, {**simulator.values, DURATION: duration}) if changes else None
        for term, value in (numbers or {}).items():
            self._updates[term].append((index, simulator.values.get(term), value))
            simulator.assign(term, value)
        truths = {atom.bind(inner): False for effect, inner in fired for atom in effect.deletes}
        truths |= {atom.bind(inner): True for effect, inner in fired for atom in effect.adds}
        for atom, truth in truths.items():
            self.change(atom, truth, index)
        return found

    def change(self, atom: Atom, truth: bool, index: int | None = None) -> None:
        if self.simulator.holds(atom) != truth:
            self._setters[atom] = index
            self.simulator.set(atom, truth)

    def support(self, condition: Formula) -> list[Support]:
        return list(dict.fromkeys(self._support(normal_form(condition), set())))

    def _support(self, formula: Formula, unfolded: set[Formula]) -> Iterator[Support]:
        simulator = self.simulator
        match formula:
            case And(parts):
                for part in parts:
                    yield from self._support(part, unfolded)
            case Or(parts):
                # A way that holds with no step's help leaves nothing to explain.
                ways = [list(self._support(p, set(unfolded))) for p in parts if simulator.holds(p)]
                yield from min(ways, key=len, default=[])
            case Exists(variables, body):
                if (witness := next(simulator.solutions(variables, body, {}), None)) is not None:
                    yield from self._support(bind(body, witness), unfolded)
            case Forall(variables, body):
                for binding in list(simulator.solutions(variables, TRUE, {})):
                    yield from self._support(bind(body, binding), unfolded)
            case Comparison() | Not(Comparison()):
                yield from ((index, formula) for index in self._helpers(formula))
            case (Atom() as atom) | Not(Atom() as atom):
                if atom.predicate not in simulator.problem.domain.derived:
                    if (index := self._setters.get(atom)) is not None and simulator.holds(formula):
                        yield index, formula
                elif formula not in unfolded:
                    unfolded.add(formula)
                    yield from self._support(normal_form(self._definition(atom), formula == atom), unfolded)

    def _definition(self, atom: Atom) -> Formula:
        strata = self.simulator.problem.domain.strata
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
        values = {t: self.simulator.values[t] for t in terms_in(condition) if t in self.simulator.values}
        left, right = (evaluate(s, values | {term: value}, {}) for s in (condition.left, condition.right))
        if left is None or right is None:
            return 0
        if condition.operator == "=":
            return -abs(left - right)
        return left - right if ">" in condition.operator else right - left
