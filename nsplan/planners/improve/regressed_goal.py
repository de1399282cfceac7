"""What the rest of a plan needs of the state in which it starts."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence

from nsplan.pddl import Atom, Formula, Not, Problem, Step
from nsplan.pddl.model.formulas import conjuncts, literals, normal_form
from nsplan.pddl.state.operators import operators


class RegressedGoal:
    """The goal, regressed through ever more of the plan's last steps.

    Regression cannot see through compound conditions, conditional effects or derived predicates. The
    predicates in those are `opaque`: their facts should stay as the plan had them.
    """

    def __init__(self, problem: Problem) -> None:
        domain = problem.domain
        self._operators, self._changing = operators(domain), set(domain.fluents) - set(domain.derived)
        self._truths: dict[Atom, bool] = {}
        compound: list[Formula] = [rule.body for stratum in domain.strata for rule in stratum]
        for part in conjuncts(normal_form(problem.goal)):
            if isinstance(part, Atom | Not):
                self._truths.update(
                    (a, truth) for a, truth in literals(part) if a.predicate in self._changing
                )
            else:
                compound.append(part)
        for operator in self._operators.values():
            compound += operator.other_conditions
            for effect in operator.other_effects:
                compound += [effect.condition, *effect.adds, *effect.deletes]
        self.opaque = {atom.predicate for part in compound for atom, _ in literals(part)} & self._changing

    def regress(self, steps: Sequence[Step]) -> None:
        for step in reversed(steps):
            operator = self._operators[step.name]
            row = step.args + operator.constants
            for predicate, pick in (*operator.adds, *operator.deletes):
                self._truths.pop(Atom(predicate, pick(row)), None)
            for atoms, truth in ((operator.needs, True), (operator.forbids, False)):
                self._truths.update((Atom(p, pick(row)), truth) for p, pick in atoms if p in self._changing)

    def goals(self, scope: Container[str], before: Iterable[Atom], after: Iterable[Atom]) -> list[Formula]:
        """What must hold of these objects after a window, given their facts at its two ends."""
        truths = {
            atom: truth
            for atom, truth in self._truths.items()
            if atom.predicate not in self.opaque and all(name in scope for name in atom.args)
        }
        for facts, truth in ((before, False), (after, True)):
            truths.update((atom, truth) for atom in facts if atom.predicate in self.opaque)
        return [atom if truth else Not(atom) for atom, truth in sorted(truths.items())]
