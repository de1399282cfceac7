"""Lets the readers that choose among objects speak of those that have not been seen, through stand-ins."""

from __future__ import annotations

from dataclasses import replace

from nsplan.language.drafts import Draft
from nsplan.language.formulation import Origin
from nsplan.language.task import TaskText
from nsplan.language.words import name_words, stem
from nsplan.pddl import Atom, Constraint, Forall, Formula, Parameter
from nsplan.pddl.model.formulas import bind, objects_in

# With two, "the mug" is never one of them, while "the mugs" has both.
_MARKS = ("-00000", "-00001")


def with_stand_ins(task: TaskText) -> TaskText:
    """For each type that has no subtype."""
    stand_ins = {kind + mark: kind for kind in task.vocabulary.leaf_types for mark in _MARKS}
    return replace(task, objects={**task.objects, **stand_ins})


def is_stand_in(name: str) -> bool:
    return name.endswith(_MARKS)


def speaks_of_all(task: TaskText) -> bool:
    """Whether the words have a type in the plural, or one after "each" or "every"."""
    nouns = {name_words(kind)[-1] for kind in task.domain.types}
    words = [word for sentence in task.sentences for word in sentence.words]
    plurals = (word for word in words if word not in nouns and stem(word) in map(stem, nouns))
    return any(plurals) or not {"each", "every"}.isdisjoint(words)


def without_stand_ins(draft: Draft, task: TaskText) -> Draft:
    """What is asked of both stand-ins of a type is asked of every object of that type."""

    def variables(names: list[str]) -> dict[str, Parameter]:
        return {
            name: Parameter(f"?{draft.objects[name]}{number or ''}", (draft.objects[name],))
            for number, name in enumerate(filter(is_stand_in, names))
        }

    goal: dict[Formula, Origin] = {}
    for part, origin in draft.goal.items():
        if own := variables(objects_in(part)):
            part = Forall(tuple(own.values()), bind(part, {name: v.name for name, v in own.items()}))
        goal[part] = origin
    rules: dict[Constraint, Origin] = {}
    for rule, origin in draft.rules.items():
        own = variables(sorted(rule.objects))
        bound = rule.bind({name: variable.name for name, variable in own.items()})
        rules[replace(bound, variables=(*bound.variables, *own.values()))] = origin
    init: dict[Atom, Origin] = {a: o for a, o in draft.init.items() if not any(map(is_stand_in, a.args))}
    objects = {name: kind for name, kind in draft.objects.items() if not is_stand_in(name)}
    assumed = [atom for atom in draft.assumed if atom in init]
    return replace(draft, task=task, objects=objects, init=init, goal=goal, rules=rules, assumed=assumed)
