"""The states that a request's verbs and adjectives speak of, as "rinsed" does of `clean`."""

from __future__ import annotations

from collections.abc import Iterable
from operator import mul

from nsplan.language.guided.cast import Cast, Role
from nsplan.language.guided.cues import Cues, alike
from nsplan.language.guided.interview import Interview
from nsplan.language.guided.wording import spoken
from nsplan.language.words import CAUSATIVES, WISHES, name_words
from nsplan.models.embedding import Embedder
from nsplan.pddl import Domain

_HANDLING = ("moved", "picked up")  # What a verb may mean that asks for no property.
_MAX_WORDS_ASKED = 4
_SYNONYM = 0.7  # The least cosine between the embeddings of two words.
_POSSIBLE = 0.2  # Chosen on the development tasks of the benchmark.


class Properties:
    """`names` are the predicates of one object that stay true whatever is done with it next."""

    def __init__(
        self,
        domain: Domain,
        predicates: Iterable[str],
        cues: Cues,
        interview: Interview,
        embedder: Embedder | None,
    ) -> None:
        self._cues, self._interview, self._embedder = cues, interview, embedder
        basic = (name for name in predicates if name in cues.lasting and name not in domain.derived)
        self.names = [name for name in basic if len(domain.predicates[name]) == 1]
        self._verbs = [*CAUSATIVES, *WISHES, *(name_words(name)[0] for name in domain.actions)]

    def read(self, cast: Cast) -> tuple[dict[int, str], list[str]]:
        """The property that each word means, by position; and the words that ask for something else."""
        meant: dict[int, str] = {}
        lost: list[str] = []
        asked = 0
        for position, word in cast.outline.other_words.items():
            # "Cleaning spray" says what a thing is for, and not how it should be.
            if (word.endswith("ing") and position) or _is_about_the_way(cast, position):
                continue
            cued = self._cues.predicates(word)
            if own := [name for name in cued if name in self.names]:
                meant[position] = own[0]
            elif not (cued or self._is_known_verb(word)) and _may_be_a_state(cast, position):
                is_verb = position in cast.outline.verbs
                meaning = self._meaning(word, is_verb) if (asked := asked + 1) <= _MAX_WORDS_ASKED else ""
                if meaning in self.names:
                    meant[position] = meaning
                elif not meaning and (_is_further_verb(cast, position) or _is_participle(cast, position)):
                    lost.append(word)
        return meant, lost

    def is_all_that_is_asked(self, cast: Cast, meant: dict[int, str]) -> bool:
        """As in "rinse the cup", but not in "bin the rinsed cup"."""
        words = cast.outline.other_words
        return bool(meant) and all(
            position in meant or words[position] in (*WISHES, "make", "get", "leave", "keep")
            for position in cast.outline.verbs
        )

    def _is_known_verb(self, word: str) -> bool:
        return any(alike(word, verb) for verb in self._verbs)

    def _meaning(self, word: str, is_verb: bool) -> str:
        """The model names the closest, and must then not rule it out."""
        labels = {spoken(name): name for name in self.names}
        if self._embedder and labels:
            asked, *rows = self._embedder([word, *labels])
            cosines = {name: sum(map(mul, asked, row)) for name, row in zip(self.names, rows, strict=True)}
            if cosines[closest := max(cosines, key=cosines.__getitem__)] >= _SYNONYM:
                return closest
        if is_verb:
            labels |= {meaning: meaning for meaning in _HANDLING}
        if not labels:
            return ""
        meaning = self._interview.choose("closest", list(labels), options=", ".join(labels), word=word).option
        is_meant = meaning and self._interview.believes("implies", word=word, meaning=meaning) > _POSSIBLE
        return labels[meaning] if is_meant else ""


def _may_be_a_state(cast: Cast, position: int) -> bool:
    """A word beside a handled thing, or a verb or participle that is not followed by a place."""
    outline, handled = cast.outline, cast.playing(Role.HANDLED)
    words, end = outline.sentence.words, position + 1
    while end in outline.other_words and not any(thing.start == end for thing in handled):
        end += 1
    if words[position + 1 : position + 2] == ("of",) or any(t.end == position + 1 for t, _ in cast.parts):
        return False  # A noun, as in "head of lettuce".
    if any(end == t.start or t.start <= position <= t.end for t in handled) and position:
        return True
    after, role = next(((t, role) for t, role in cast.parts if t.end > position), (None, Role.HANDLED))
    is_of_a_pronoun = words[position + 1 : position + 2] in (("it",), ("them",))
    is_telling = position in outline.verbs or words[position].endswith(("ed", "en"))
    is_far = after is not None and after.start - position > len(("up", "all", "the", "big"))
    return bool(handled) and is_telling and (role is Role.HANDLED or is_of_a_pronoun or is_far)


def _is_about_the_way(cast: Cast, position: int) -> bool:
    """As "open" is in "never open the door", and in "until the door has been opened"."""
    later = next((role for thing, role in cast.parts if 0 < thing.start - position <= 2), None)
    earlier = [role for thing, role in cast.parts if thing.end <= position]
    is_last = not any(thing.end > position for thing, _ in cast.parts) and position not in cast.outline.verbs
    return (earlier[-1] if is_last and earlier else later) in (Role.AVOID, Role.VISIT)


def _is_further_verb(cast: Cast, position: int) -> bool:
    """The last verb before a destination says what the goal's own fact does."""
    verbs, ends = cast.outline.verbs, [thing.start for thing in cast.playing(Role.DESTINATION)]
    following = min((verb for verb in verbs if verb > position), default=len(cast.outline.sentence.words))
    return position in verbs and len(verbs) > 1 and not any(position < end < following for end in ends)


def _is_participle(cast: Cast, position: int) -> bool:
    """One that describes a handled thing."""
    is_beside = any(-3 <= position - t.start < 0 or position == t.end for t in cast.playing(Role.HANDLED))
    following = cast.outline.sentence.words[position + 1 : position + 2]
    return cast.outline.other_words[position].endswith(("ed", "en")) and is_beside and following != ("the",)
