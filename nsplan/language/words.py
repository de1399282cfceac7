"""Cuts text and names into comparable words. Only closed classes of English are listed here."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

# Thai, kana and Chinese characters are not set off by spaces, and Korean glues its particles to a name.
_UNSPACED = "\u0e00-\u0e7f\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W{_UNSPACED}]"
_TOKEN = re.compile(rf"{_LETTER}++(?:[-']{_LETTER}++)*+|\.\.++|\S")
_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
_NUMBERS = {word: value for value, word in enumerate(_NUMBER_WORDS.split())}
_FUNCTION_WORDS = """
a an the this that these those my your our his her its their all both each every some any no none other
another either neither i me you we us he him she it they them itself there here who which what where when
everything something anything nothing everyone someone anyone nobody everybody somebody one ones
everywhere somewhere anywhere nowhere
is are am be was were been being has have had do does did will would can could may might should must
and or but so than also too just now still again back please
of in on at to into onto from with by for as up down off out over under inside
"""
# The function words that say more than a list of facts can.
QUALIFIERS = frozenset(
    [
        "not",
        "never",
        "no",
        "nor",
        "only",
        "without",
        "except",
        "if",
        "unless",
        "then",
        "before",
        "after",
        "until",
        "while",
    ]
)
FUNCTION_WORDS = QUALIFIERS.union(_FUNCTION_WORDS.split())
# With these a thing travels along, and "take the cup on the table" says where it is, not where it goes.
CONVEYING = ("bring", "take", "carry")
CAUSATIVES = ("put", "place", "move", *CONVEYING)
WISHES = ("want", "need")
_AGREEING_FORMS = {"is": "be", "are": "be", "has": "have", "goes": "go", "their": "its"}


def tokens(text: str) -> list[str]:
    """Every word and mark, in lower case and without accents."""
    return _TOKEN.findall(plain(text))


def plain(text: str) -> str:
    """In lower case and without accents."""
    text = text.lower()
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.replace("\u2019", "'"))
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return text


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """The same string for a word's singular and plural. Tenses stay apart: "was" is not "is"."""
    if word in _AGREEING_FORMS or word in FUNCTION_WORDS:
        return _AGREEING_FORMS.get(word, word)
    return re.sub(r"(?<=\w\w)ies$|(?<=\w\w)y$|(?<=[sxho])es?$|(?<=\w[^s\d])s$", "", word)


def number(word: str) -> int | None:
    return int(word) if re.fullmatch(r"[0-9]{1,9}", word) else _NUMBERS.get(word)


def name_words(name: str) -> tuple[str, ...]:
    """The words of `red_block`, `redBlock`, `ward-3` or `ward3`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)|[-_]", " ", name)
    return tuple(tokens(spaced))


@lru_cache(maxsize=4096)
def name_pieces(name: str) -> tuple[str, ...]:
    """The runs of letters and of digits, which "Shelf A3", `shelf-a3` and `shelfA_3` have in common."""
    return tuple(piece for word in name_words(name) for piece in re.findall(r"[^\W\d_]+|\d+", word))


def family(name: str) -> str:
    """What numbered names have in common: `shot#` for `shot3`."""
    return re.sub(r"[0-9]+", "#", name.lower())


def indexes(name: str) -> tuple[int, ...]:
    return tuple(int(digits[:9]) for digits in re.findall(r"[0-9]+", name))


def names_object(text: str, name: str) -> bool:
    """Whether the text has the object's name, however its parts are joined: "plate 9" names plate-9."""
    parts = map(re.escape, re.findall(r"[^\W\d_]+|\d+", name))
    return re.search(rf"(?<![^\W_]){r'[ _-]?'.join(parts)}(?![^\W_])", text, re.IGNORECASE) is not None
