"""The conditions under which a world shows more: those that it offers now, and all that it ever has."""

from __future__ import annotations

from collections.abc import Iterable

from nsplan.pddl import Formula, Problem, parse_condition
from nsplan.pddl.model.formulas import bind, objects_in


class Viewpoints:
    def __init__(self) -> None:
        self._unexplored: list[str] = []
        # They are parsed when they are needed, as the objects that they name may turn up later.
        self._offered: dict[str, Formula | None] = {}

    def __bool__(self) -> bool:
        return bool(self._offered)

    @property
    def are_left(self) -> bool:
        return bool(self._unexplored)

    def offer(self, conditions: Iterable[Formula | str]) -> None:
        self._unexplored = list(dict.fromkeys(map(str, conditions)))
        for text in self._unexplored:
            self._offered.setdefault(text)

    def unexplored(self, problem: Problem) -> list[Formula]:
        return [self._parsed(text, problem) for text in self._unexplored]

    def explored(self, problem: Problem, covered: Iterable[str]) -> list[Formula]:
        """A place that was in view from the start was never offered, and gets the condition of its like."""
        left = set(self._unexplored)
        every = [self._parsed(text, problem) for text in self._offered]
        found = [condition for text, condition in zip(self._offered, every, strict=True) if text not in left]
        named = {name for condition in every for name in objects_in(condition)}
        models = {
            problem.objects[names[0]]: (c, names[0]) for c in every if len(names := places_of(c, every)) == 1
        }
        for name in sorted(set(covered).intersection(problem.objects) - named):
            if model := models.get(problem.objects[name]):
                found.append(bind(model[0], {model[1]: name}))
        return found

    def _parsed(self, text: str, problem: Problem) -> Formula:
        if (condition := self._offered[text]) is None:
            condition = self._offered[text] = parse_condition(problem, text)
        return condition


def places_of(condition: Formula, peers: list[Formula]) -> list[str]:
    """Its objects, less one that its peers name too, as they may all name the robot."""
    names = objects_in(condition)
    others = [objects_in(peer) for peer in (peers[0], peers[-1]) if peer != condition]
    return [name for name in names if not (others and all(name in other for other in others))] or names
