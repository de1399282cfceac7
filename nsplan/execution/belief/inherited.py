"""Bans in words on a state that holds already. They bind what the robot does from then on."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from nsplan.execution.belief.prediction import Prediction
from nsplan.pddl import Atom, Constraint, Domain, Forall, Formula, Not, Step
from nsplan.pddl.model.actions import written_name
from nsplan.pddl.model.constraints import RuleKind
from nsplan.pddl.model.formulas import comparisons, conjuncts, literals, normal_form
from nsplan.pddl.model.step_patterns import StepPattern
from nsplan.pddl.state.state import State


class InheritedStates:
    """A state that nothing can end, such as "sprayed", is not brought about again.

    One that can be ended, such as "in the lab", is not returned to. While it lasts, a step that has to do
    with it must end it.
    """

    def __init__(self, state: State) -> None:
        self._state = state
        # Each ban, with those of its parts that have been false ever since it was said.
        self._parts: dict[Constraint, list[Formula]] = {}

    def note(self, said: Iterable[Constraint]) -> None:
        for rule in (rule for rule in said if rule.meaning.is_invariant):
            if broken := [p for p in _parts_of(rule) if _is_a_ban(p) and not self._state.holds(p)]:
                self._parts[rule] = broken

    def forget_ended(self) -> None:
        """From now on these are plain bans, and to find one broken stops the robot."""
        state = self._state
        for rule, parts in self._parts.items():
            self._parts[rule] = [p for p in parts if not state.holds(p) and _once(p) not in state.broken]

    def in_force(self, rule: Constraint) -> list[Constraint]:
        """The rules that are followed in its place from now on."""
        self.forget_ended()
        return self._forms(rule)

    def as_said(self, form: Constraint) -> Constraint:
        return next((rule for rule in self._parts if form in self._forms(rule)), form)

    def _forms(self, rule: Constraint) -> list[Constraint]:
        if not (inherited := self._parts.get(rule)):
            return [rule]
        rules = [Constraint(RuleKind.ALWAYS, (part,)) for part in _parts_of(rule) if part not in inherited]
        for part in inherited:
            makers = tuple(_makers(self._state.problem.domain, part))
            rules.append(Constraint(RuleKind.AT_MOST_STEPS, (), steps=makers) if makers else _once(part))
        return rules

    def against(self, step: Step, expected: Prediction) -> Constraint | None:
        """The ban whose state this step would work in without ending it, or would return to."""
        state = self._state
        for rule, parts in self._parts.items():
            for part in parts:
                is_followed = _once(part) in state.problem.constraints
                if is_followed and (state.holds(part) or _concerns(state.problem.domain, step, part)):
                    with state.imagining():
                        for atom, truth in expected.facts.items():
                            state.set(atom, truth)
                        if not state.holds(part):
                            return rule
        return None


def _parts_of(rule: Constraint) -> Collection[Formula]:
    condition = Forall(rule.variables, rule.conditions[0]) if rule.variables else rule.conditions[0]
    return conjuncts(normal_form(condition))


def _is_a_ban(part: Formula) -> bool:
    """As against what must be kept up, such as a reserve or a closed door."""
    truths = {truth for atom, truth in literals(part) if atom.predicate != "="}
    return truths == {False} and not any(comparisons(part))


def _once(part: Formula) -> Constraint:
    return Constraint(RuleKind.AT_MOST_ONCE, (normal_form(part, False),))


def _concerns(domain: Domain, step: Step, part: Formula) -> bool:
    """Only of a plain fact can it be told that a step neither names its objects nor needs it."""
    match part:
        case Not(Atom(predicate, args)) if args and predicate not in domain.derived:
            needed = {atom.predicate for atom, _ in literals(domain.actions[step.name].precondition)}
            is_needed = predicate in needed and len(args) == 1
            return is_needed or not set(args).isdisjoint(step.args)
    return True


def _makers(domain: Domain, part: Formula) -> Iterator[StepPattern]:
    """The steps that may add the banned fact, if it is one that no action deletes."""
    while isinstance(part, Forall):
        part = part.body
    if not (isinstance(part, Not) and isinstance(fact := part.part, Atom)):
        return
    if any(atom.predicate == fact.predicate for effect in domain.effects for atom in effect.deletes):
        return
    for action in domain.actions.values():
        for add in (a for effect in action.effects for a in effect.adds if a.predicate == fact.predicate):
            named = [(own, arg) for own, arg in zip(add.args, fact.args, strict=True) if arg[0] != "?"]
            if all(own[0] == "?" or own == arg for own, arg in named):
                terms = tuple(dict(named).get(name, name) for name, _ in action.parameters)
                yield StepPattern(written_name(action.name), terms)
