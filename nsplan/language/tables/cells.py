"""What a cell means as a name, as a number, or as a yes or no."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from numbers import Integral, Real

from nsplan.language.words import plain

# Text, or a number that a data frame holds as one. An empty cell is "".
Cell = str | float

MAX_LABEL_LENGTH = 200
_MAX_SHOWN = 60
# Beyond this, a float has lost digits, and PDDL readers refuse the number.
_MAX_NUMBER = 2**53
_DECIMALS = 30
_MISSING = {
    "",
    "NaN",
    "nan",
    "NAN",
    "N/A",
    "n/a",
    "#N/A",
    "<NA>",
    "NULL",
    "null",
    "\\N",
    "-",
    "\u2013",
    "\u2014",
}
# In a column of names, these may be names.
_PERHAPS_MISSING = {"NA", "None", "none"}
_YES = {"yes", "y", "true", "t", "1", "1.0", "x", "\u2713", "\u2714"}
_NO = {"no", "n", "false", "f", "0", "0.0"}
_SPOILT = re.compile(r"#(?:REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|ERROR!|#+)|\d[.,]\d+E\+\d+|=.+")
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?=\{mark}?\d)(?:\d*+(?:\{mark}\d*+)?(?:[eE][-+]?\d++)?"
        rf"|[1-9]\d{{0,2}}([{other} '\u2019])\d{{3}}(?:\1\d{{3}})*(?:\{mark}\d*+)?)",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}


class BadCell(Exception):
    """The message is the cause. Whoever catches this knows the place."""


def as_cell(value: object) -> Cell:
    """For a value in a data frame, where a column of integers with a gap in it holds floats."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        number = float(str(value))
        is_whole = number.is_integer() and abs(number) < _MAX_NUMBER
        return "" if number != number else int(number) if is_whole else number
    return "" if value is None or type(value).__name__ in ("NAType", "NaTType") else str(value).strip()


def quoted(cell: Cell) -> str:
    text = str(cell)
    return repr(text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}…")


def as_label(cell: Cell) -> str:
    """The text that names an object, or "" for an empty cell."""
    if cell in _MISSING:
        return ""
    if cell in _PERHAPS_MISSING:
        raise BadCell(f"{quoted(cell)} may be a name or stand for no value; empty the cell, or rename it")
    text = " ".join(unicodedata.normalize("NFC", str(cell)).split())
    if len(text) > MAX_LABEL_LENGTH:
        raise BadCell(f"{quoted(cell)} is longer than the limit of {MAX_LABEL_LENGTH} characters for a name")
    if _SPOILT.fullmatch(text) or (isinstance(cell, float) and abs(cell) >= _MAX_NUMBER):
        raise BadCell(f"{quoted(cell)} is a formula, an error or a rounded number; store the name as text")
    if re.search(r"[\0-\x1f\x7f]", text):
        raise BadCell(f"{quoted(cell)} has a control character")
    if not any(map(str.isalnum, text)):
        raise BadCell(f"{quoted(cell)} has no letter or digit to make a name of")
    return text.removesuffix(".0") if re.fullmatch(r"\d+\.0", text) else text


def as_name(label: str) -> str:
    """`room-12` for "Room 12". Only letters, digits, '_' and '-' are left, so it is one word of PDDL."""
    return "-".join(re.findall(r"\w+", unicodedata.normalize("NFC", plain(label)).lower()))


def as_truth(cell: Cell) -> bool | None:
    """None for an empty cell."""
    if cell in _MISSING or cell == "NA":
        return None
    if (word := str(cell).lower()) not in _YES and word not in _NO:
        raise BadCell(f"expected yes or no, true or false, 1 or 0, or x, found {quoted(cell)}")
    return word in _YES


def possible_numbers(cell: Cell) -> dict[str, float]:
    """The cell's value under each decimal mark that it can be read with; nothing, if it is empty."""
    if cell in _MISSING or cell in _PERHAPS_MISSING:
        return {}
    if isinstance(cell, str):
        text = re.sub(r"\s", " ", cell).replace("\u2212", "-")
        found = {
            mark: float(text.replace(match[1] or " ", "").replace(mark, "."))
            for mark, pattern in _NUMBERS.items()
            if (match := pattern.fullmatch(text))
        }
    else:
        found = dict.fromkeys(_NUMBERS, cell)
    if not found:
        raise BadCell(f"expected a number with no unit, found {quoted(cell)}")
    if any(abs(value) >= _MAX_NUMBER for value in found.values()):
        raise BadCell(f"{quoted(cell)} is past the limit of {_MAX_NUMBER} for a number")
    return {mark: int(v) if v == int(v) else round(v, _DECIMALS) for mark, v in found.items()}


class Numbers:
    """Reads "1,234" only if the caller gives the decimal mark, or other cells show what its mark is for."""

    def __init__(self, cells: Iterable[Cell], decimal: str | None) -> None:
        self._decimal = decimal
        # For each mark, the decimal marks of the cells that have it and can be read in one way only.
        self._shown: dict[str, set[str]] = {mark: set() for mark in _NUMBERS}
        for cell in () if decimal else set(cells):
            with suppress(BadCell):
                if len(found := possible_numbers(cell)) == 1:
                    for mark in self._shown.keys() & set(str(cell)):
                        self._shown[mark].update(found)

    def read(self, cell: Cell) -> float | None:
        """None for an empty cell."""
        if not (found := possible_numbers(cell)):
            return None
        if self._decimal:
            if self._decimal not in found:
                raise BadCell(f"{quoted(cell)} is not a number with {self._decimal!r} as its decimal mark")
            return found[self._decimal]
        if len(values := set(found.values())) == 1:
            return values.pop()
        if len(shown := self._shown["," if "," in str(cell) else "."]) == 1:
            return found[min(shown)]
        raise BadCell(
            f"{quoted(cell)} may mean {min(values, key=abs)} or {max(values, key=abs)}; "
            "give the decimal mark, '.' or ',', as decimal= or --decimal"
        )
