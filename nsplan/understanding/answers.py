"""What a person's answer to a question is taken for."""

from __future__ import annotations

from collections.abc import Callable

from nsplan.language.formulation import Formulation
from nsplan.language.guided.clauses import is_command
from nsplan.language.words import tokens

Ask = Callable[[str], object]
# A reading with a question, and the answer that it got.
Exchange = tuple[Formulation, object]

YES, NO = "yes", "no"
_SYNONYMS = dict.fromkeys(("y", "ok", "okay", "go", "go ahead"), YES) | {"n": NO}
_REFUSALS = ("stop", "cancel")
_LONGEST_NAMING = 4
_MAX_QUESTIONS = 3


def short_answer(answer: object) -> str:
    """`YES`, `NO`, or the answer's own words in lower case; nothing, if it is no answer at all.

    False is none: it refuses to go on, where a "no" may lift a ban.
    """
    words = answer.strip(" .!\n").lower() if isinstance(answer, str) else YES if answer is True else ""
    return "" if words in _REFUSALS else _SYNONYMS.get(words, words)


def is_in_words(answer: object, asking: Formulation) -> bool:
    """Whether the answer says something of its own. So does a yes or no to a question of the model's."""
    short = short_answer(answer)
    if not short or short in asking.answers or (asking.answers and short.isdigit()):
        return False
    is_models_own = not asking.answers and not asking._about[1] and isinstance(answer, str)
    return short not in (YES, NO) or is_models_own


def is_an_answer(words: object, asking: Formulation) -> bool:
    """Whether a next turn only answers the question: by a yes or no, a number, or a few words for a thing.

    Anything else is a request, which a model reads with the question in view.
    """
    said = tokens(short := short_answer(words))
    if short in (YES, NO) or (asking.answers and short.isdigit()):
        return True
    is_naming = said[:1] == ["the"] or set(said) <= set(tokens(asking.question.replace("-", " ")))
    return not asking.answers and 0 < len(said) <= _LONGEST_NAMING and is_naming and not is_command(said)


def ask_until_understood(
    reading: Formulation, ask: Ask | None, go_on: Callable[[Exchange], Formulation | None]
) -> Formulation:
    """The reading after a few questions at most, and with its question if the answers do not settle it."""
    for _ in range(_MAX_QUESTIONS):
        if not (ask and reading.question) or (after := go_on((reading, ask(reading.question)))) is None:
            break
        reading = after
    return reading
