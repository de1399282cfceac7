"""An action schema in English."""

from __future__ import annotations

from collections.abc import Iterable

from nsplan.domains import DomainFolder
from nsplan.explaining.wording import Wording, joined
from nsplan.pddl import Action, DurativeAction, Effect, Formula
from nsplan.pddl.model.formulas import TRUE, conjuncts, expression_text


def read_back(folder: DomainFolder, action: Action) -> str:
    """Everything that the action says: its conditions, its effects, its duration and its cost."""
    wording = Wording(folder)
    name = f"{action.name}({', '.join(parameter.name for parameter in action.parameters)})"
    durative = folder.domain.durative_actions.get(action.name)
    needs = _conditions(wording, durative.start.precondition if durative else action.precondition)
    sentences = [f"{name} can be done {f'when {needs}' if needs else 'at any time'}"]
    if durative:
        sentences += _course(wording, durative)
    else:
        sentences.append(f"Afterwards, {_effects(wording, action.effects) or 'nothing has changed'}")
    if action.costs:
        sentences.append(f"It costs {' plus '.join(map(expression_text, action.costs))}")
    return " ".join(f"{sentence}." for sentence in sentences)


def _course(wording: Wording, action: DurativeAction) -> list[str]:
    bounds = joined([wording.bound(bound) for bound in action.duration])
    parts = {
        "It takes {}": bounds or "any time",
        "At its start, {}": _effects(wording, action.start.effects),
        "While it runs, it needs that {}": _conditions(wording, action.invariant),
        "In each unit of time, {}": _effects(wording, action.continuous),
        "At its end, it needs that {}": _conditions(wording, action.end.precondition),
        "Afterwards, {}": _effects(wording, action.end.effects),
    }
    return [form.format(text) for form, text in parts.items() if text]


def _conditions(wording: Wording, condition: Formula) -> str:
    return joined([wording.condition(part) for part in conjuncts(condition)])


def _effects(wording: Wording, effects: Iterable[Effect]) -> str:
    return "; ".join(_effect(wording, effect) for effect in effects)


def _effect(wording: Wording, effect: Effect) -> str:
    text = joined(
        [
            *map(wording.condition, effect.adds),
            *(f"it is no longer so that {wording.condition(atom)}" for atom in effect.deletes),
            *map(str, effect.assignments),
        ]
    )
    if effect.condition != TRUE:
        text = f"if {wording.condition(effect.condition)}, then {text}"
    return f"for every {joined([v.name for v in effect.variables])}, {text}" if effect.variables else text
