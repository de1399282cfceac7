"""Conditions, rules and steps in a domain's phrases, and in PDDL where it has none."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from nsplan.domains import DomainFolder, folder_of
from nsplan.language.formulation import Formulation
from nsplan.language.objectives import Objective
from nsplan.language.phrasing import say_fact, say_step
from nsplan.pddl import And, Atom, Comparison, Constraint, Formula, Not, Or, Preference, Problem, Step
from nsplan.pddl.model.formulas import expression_text, number_text
from nsplan.pddl.model.step_patterns import StepPattern

_COMPARISONS = {"<": "below", "<=": "at most", "=": "exactly", ">=": "at least", ">": "above"}


@dataclass(frozen=True)
class Wording:
    """`sentences` holds the words that asked for each part of the goal."""

    folder: DomainFolder
    sentences: Mapping[Formula, str] = field(default_factory=dict)

    def step(self, step: Step) -> str:
        return f'"{say_step(self.folder, step)}"' if step.name in self.folder.action_phrases else str(step)

    def condition(self, formula: Formula) -> str:
        match formula:
            case Atom("=", (one, other)):
                return f"{one} is the same as {other}"
            case Not(Atom("=", (one, other))):
                return f"{one} differs from {other}"
            case Atom():
                return say_fact(self.folder, formula)
            case Not(part):
                return f"it is false that {self._nested(part)}"
            case Comparison():
                return f"{expression_text(formula.left)} is {self.bound(formula)}"
            case And(parts) | Or(parts) if parts:
                return (" and " if isinstance(formula, And) else " or ").join(map(self._nested, parts))
        return str(formula)

    def bound(self, comparison: Comparison) -> str:
        return f"{_COMPARISONS[comparison.operator]} {expression_text(comparison.right)}"

    def quoted(self, formula: Formula) -> str:
        """The condition as a noun: words in quotation marks, PDDL as it is."""
        text = self.condition(formula)
        return text if text == str(formula) else f'"{text}"'

    def requirement(self, part: Formula | Constraint) -> str:
        """A part of the goal, with the sentence that asked for it, or a rule."""
        if isinstance(part, Constraint):
            return f"the rule {self._rule(part)}"
        asked = f' (asked for by "{self.sentences[part]}")' if part in self.sentences else ""
        return f"the goal {self.quoted(part)}{asked}"

    def preference(self, part: Formula | Constraint) -> str:
        return f"the preference {self._rule(part) if isinstance(part, Constraint) else self.quoted(part)}"

    def objective(self, objective: Objective) -> str:
        aim = objective.aim
        if not isinstance(aim, Preference):
            extreme = "large" if aim.is_maximized else "small"
            return f"{expression_text(aim.expression)} should be as {extreme} as can be"
        if aim.variables or len(aim.rules) > 1:
            return f"if possible, {aim}"
        return f"if possible, {self._rule(aim.rules[0]) if aim.goal is None else self.quoted(aim.goal)}"

    def _rule(self, rule: Constraint) -> str:
        if rule.variables:
            return str(rule)
        if rule.meaning.counts_steps:
            steps = " or ".join(map(self._pattern, rule.steps))
            times = "once" if rule.limit == 1 else f"{rule.limit} times"
            return f'"{rule.meaning.english.format(steps, times)}"' if rule.limit else f'"never {steps}"'
        if rule.meaning.is_invariant and isinstance(first := rule.conditions[0], Not):
            return f'"never, {self.condition(first.part)}"'
        slots = [*map(self.condition, rule.conditions), *map(number_text, rule.times)]
        return f'"{rule.meaning.english.format(*slots)}"'

    def _pattern(self, pattern: StepPattern) -> str:
        if pattern.action is None:
            return f"use {pattern.terms[0]}"
        step = Step(pattern.action, pattern.terms)
        return say_step(self.folder, step) if step.name in self.folder.action_phrases else str(step)

    def _nested(self, formula: Formula) -> str:
        text = self.condition(formula)
        return f"[{text}]" if isinstance(formula, And | Or) else text


def joined(parts: list[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)


def wording_of(
    problem: Problem, formulation: Formulation | None = None, folder: DomainFolder | None = None
) -> Wording:
    origins = formulation.goal_origins.items() if formulation else ()
    sentences = {goal: origin.text for goal, origin in origins if origin.source == "sentence"}
    return Wording(folder or folder_of(problem.domain), sentences)
