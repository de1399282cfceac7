"""An action schema in English."""

from __future__ import annotations

from nsplan.domains import DomainFolder
from nsplan.explaining.wording import Wording, joined
from nsplan.pddl import Action, Effect
from nsplan.pddl.model.formulas import TRUE, conjuncts


def read_back(folder: DomainFolder, action: Action) -> str:
    wording = Wording(folder)
    needs = joined([wording.condition(part) for part in conjuncts(action.precondition)])
    results = "; ".join(_effect(wording, effect) for effect in action.effects)
    name = f"{action.name}({', '.join(parameter.name for parameter in action.parameters)})"
    when = f"when {needs}" if needs else "at any time"
    return f"{name} can be done {when}. Afterwards, {results or 'nothing has changed'}."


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
