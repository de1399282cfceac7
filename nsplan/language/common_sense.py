"""Where a model thinks that things are kept."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Sequence

from nsplan.budget import Budget
from nsplan.language.guided.interview import Blank, Interview, can_be_option
from nsplan.language.words import name_words
from nsplan.models import ModelLike, resolve

_RANKED = 5
_MAX_OPTIONS = 60
# Each place in the model's list is this much less likely than the one before it.
_DECAY = 0.55


class CommonSense:
    """A function for `likely`. It asks once about a kind of thing, for all the kinds of place at hand."""

    def __init__(self, model: ModelLike | None) -> None:
        self._model, self._lock = resolve(model), threading.Lock()
        self._ranks: dict[tuple[str, frozenset[str]], list[str]] = {}
        self._chances: dict[tuple[str, str], float] = {}

    def __call__(self, kind: str, place: str) -> float:
        if (kind, place) not in self._chances:
            belief = Interview(self._model, Budget()).believes(
                "kept_at", kind=_noun(kind), place=_noun(place)
            )
            self._chances[kind, place] = belief
        return self._chances[kind, place]

    def prepare(self, kind: str, places: Sequence[str]) -> None:
        """A search calls this first, with the places that it is about to ask for."""
        counts = Counter(map(_noun, places))
        options = sorted(filter(can_be_option, counts))
        ranks = {
            noun: rank
            for start in range(0, len(options), _MAX_OPTIONS)
            for rank, noun in enumerate(self._ranked(_noun(kind), options[start : start + _MAX_OPTIONS]))
        }
        for place in places:
            noun = _noun(place)
            # The model speaks of cabinets as a kind, and each of them has its share of that.
            self._chances[kind, place] = _DECAY ** (ranks.get(noun, _RANKED) + 1) / counts[noun]

    def _ranked(self, kind: str, options: list[str]) -> list[str]:
        with self._lock:
            if (key := (kind, frozenset(options))) not in self._ranks and options[1:]:
                form = {"": Blank(options, _RANKED, may_be_empty=False)}
                found = Interview(self._model, Budget()).fill(
                    "found_at", form, kind=kind, options="; ".join(options)
                )
                self._ranks[key] = [answer.option for answer in found[""]][:_RANKED]
            return self._ranks.get(key, [])


def common_sense(model: ModelLike | None = None) -> CommonSense:
    """A prior for `likely=`, from what a model knows of where things are kept.

    Args:
        model: By default `NSPLAN_MODEL`, or else the embedded model. It is asked once for each kind of thing
            and set of places. The answers last as long as the result does; with a `Cached` model, on disk.

    Returns:
        A function of a type and a place, such as `("mug", "cabinet-2")`, that gives a chance.
    """
    return CommonSense(model)


def _noun(name: str) -> str:
    return " ".join(word for word in name_words(name) if not word.isdigit()) or name
