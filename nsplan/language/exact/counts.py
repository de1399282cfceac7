"""What the numbers and the rows of names in an example's idioms say about the objects."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from nsplan.errors import InputError
from nsplan.language.exact.passage import Passage, Template, template
from nsplan.language.exact.patterns import Families, families_of
from nsplan.language.task import MAX_OBJECTS
from nsplan.language.words import family, indexes

# An idiom, and which of its numbers.
Place = tuple[Template, int]


class Counts:
    def __init__(self, example: Passage, objects: Mapping[str, str]) -> None:
        self._families = {shape: names for shape, names in families_of(objects).items() if "#" in shape}
        self._types = {shape: objects[names[0]] for shape, names in self._families.items()}
        self._values = {place: value for place, value, _ in _numbers(example)}
        self._nouns = {place: noun for place, _, noun in _numbers(example)}
        # For each number, the families and the measures of them that it may give.
        self._meanings: dict[Place, list[tuple[str, str]]] = {}
        for place, value, noun in _numbers(example):
            found = [(s, m) for s, names in self._families.items() for m, v in _measures(names) if v == value]
            self._meanings[place] = [pair for pair in found if self._types[pair[0]] == noun] or found

    def add_objects(self, passage: Passage) -> None:
        """Add the listed names, and number the members of each family that is only counted."""
        listed: defaultdict[str, list[str]] = defaultdict(list)
        for (_, shape), row in _rows(passage).items():
            listed[shape] += row
        values = {place: value for place, value, _ in _numbers(passage)}
        for shape, usual in self._families.items():
            names = listed[shape]
            if not names and shape.count("#") == 1 and (place := self._source(shape)) in values:
                size = len(usual) + values[place] - self._values[place]
                if size > MAX_OBJECTS:
                    raise InputError(f"the task counts more than the limit of {MAX_OBJECTS} objects")
                (first,) = indexes(usual[0])
                names = [usual[0].replace(str(first), str(first + offset)) for offset in range(size)]
            for name in names:
                if not passage.objects.known((name.lower(),), 0):
                    passage.objects.add(name, frozenset([self._types[shape]]))

    def hold(self, passage: Passage) -> bool:
        """Whether each number is true of the objects, and each row lists a whole family in order."""
        families = families_of(name.lower() for name in passage.objects.types)
        if any(names != families.get(shape) for (_, shape), names in _rows(passage).items()):
            return False
        return all(self._is_true(place, value, families) for place, value, _ in _numbers(passage))

    def _is_true(self, place: Place, value: int, families: Families) -> bool:
        """A number that measures no family must be as in the example."""
        if not (meanings := self._meanings[place]):
            return value == self._values[place]
        return any((measure, value) in _measures(families.get(shape, [])) for shape, measure in meanings)

    def _source(self, shape: str) -> Place | None:
        """The number that gives a family's size: one beside its noun, else any that matches."""
        sizes = dict(_measures(self._families[shape])).values()
        places = [place for place, value in self._values.items() if value in sizes]
        is_meant = {place: any(s == shape for s, _ in self._meanings[place]) for place in places}
        return max(places, key=lambda p: (self._nouns[p] == self._types[shape], is_meant[p]), default=None)


def _measures(names: list[str]) -> Iterator[tuple[str, int]]:
    yield "count", len(names)
    columns = list(zip(*map(indexes, names), strict=False))
    if len(columns) == 1:
        yield "highest", max(columns[0])
    else:
        yield from ((f"extent {axis}", len(set(column))) for axis, column in enumerate(columns))


def _numbers(passage: Passage) -> Iterator[tuple[Place, int, str]]:
    """Each number in the idioms, with the type that is named after it, if any."""
    for words in (segment.idiom for segment in passage.segments):
        positions = [position for position, word in enumerate(words) if family(word) == "#"]
        for rank, position in enumerate(positions):
            noun = passage.objects.noun(words, position + 1)
            yield (template(words), rank), indexes(words[position])[0], noun.kind if noun else ""


def _rows(passage: Passage) -> dict[tuple[Template, str], list[str]]:
    """The numbered names that each idiom lists, by family."""
    found = defaultdict(list)
    for words in (segment.idiom for segment in passage.segments):
        shape = template(words)
        for word in words:
            if indexes(word) and family(word) != "#":
                found[shape, family(word)].append(word)
    return found
