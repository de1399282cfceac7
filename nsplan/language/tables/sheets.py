"""Finds the wanted columns of a CSV file or a data frame, and gives their cells row by row."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from nsplan.errors import InputError
from nsplan.files import PathLike, read_text, shown_path
from nsplan.language.tables.cells import MAX_LABEL_LENGTH, BadCell, Cell, as_cell, possible_numbers, quoted
from nsplan.pddl.model.names import Names

MAX_ROWS = 200_000
_MAX_TITLE_ROWS = 50
_DELIMITERS = ",;\t|"
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_SEPARATOR_LINE = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t ]*(?:\r\n?|\n)', re.I)
_SUMMARY = re.compile(
    r"(?:.* |sub-?)?totals?(?: ?[:(].*)?|(?:sum|summe|gesamt|totale|totaal|average|mean):?", re.I
)
_NOTE = re.compile(r"^[#*] |:(?: |$)")
# A sheet may show rounded numbers, and add up the exact ones.
_ROUNDING = 0.01


@runtime_checkable
class DataFrame(Protocol):
    """A data frame of pandas or Polars."""

    @property
    def columns(self) -> Any: ...

    def __getitem__(self, column: Any, /) -> Any: ...


class Row(NamedTuple):
    """`label` is a file's row number, as a spreadsheet shows it, or a data frame's index."""

    label: object
    cells: Sequence[Cell]


@dataclass(frozen=True)
class Sheet:
    """`places` has the position of each wanted column in a row."""

    name: str
    places: dict[str, int]
    rows: list[Row]

    def error(self, row: Row, columns: Sequence[str], cause: object) -> InputError:
        where = [self.name, f"row {row.label}", *(f"column '{column}'" for column in columns)]
        return InputError(f"{', '.join(where)}: {cause}")


def open_sheet(source: PathLike | DataFrame, columns: Collection[str]) -> Sheet:
    if isinstance(source, DataFrame):
        return _without_totals(_from_frame(source, columns))
    if isinstance(source, PathLike):
        return _without_totals(_from_file(source, columns))
    raise InputError(f"a table is a CSV file's path or a data frame, not {type(source).__name__}")


def _from_frame(frame: Any, columns: Collection[str]) -> Sheet:
    name = "the data frame"
    if len(frame) > MAX_ROWS:
        raise _too_long(name)
    labels: Any = getattr(frame, "index", range(len(frame)))
    levels = [level for level in getattr(labels, "names", ()) if level not in (None, *frame.columns)]
    header = [*levels, *frame.columns]
    places = _places(name, list(map(str, header)), columns)
    # In pandas, two columns may have one title.
    own = (
        [column for _, column in frame.items()] if hasattr(frame, "items") else map(frame.__getitem__, header)
    )
    series = [*(labels.get_level_values(level) for level in levels), *own]
    # By way of NumPy, a 32-bit float keeps the digits that it prints with.
    cells = [map(as_cell, one.to_numpy() if "32" in str(one.dtype) else one) for one in series]
    return Sheet(name, places, list(map(Row, labels, zip(*cells, strict=True))))


def _from_file(path: PathLike, columns: Collection[str]) -> Sheet:
    name = shown_path(path)
    if Path(path).suffix.lower() in _WORKBOOKS:
        raise InputError(f"{name} is a workbook; save the sheet as CSV UTF-8, or pass a data frame")
    text, delimiters = read_text(path), _DELIMITERS
    if stated := _SEPARATOR_LINE.match(text):
        text, delimiters = text[stated.end() :], stated[1]
    delimiter, start = _find_header(name, text, delimiters, columns)
    records = islice(_records(name, text, delimiter), start, None)
    _, header = next(records)
    places, titles = _places(name, header, columns), _trimmed(header)
    filled = (Row(number, cells) for number, cells in records if any(cells) and _trimmed(cells) != titles)
    sheet = Sheet(name, places, list(islice(filled, MAX_ROWS + 1)))
    if len(sheet.rows) > MAX_ROWS:
        raise _too_long(name)
    _require_straight_rows(sheet, header, delimiter)
    return sheet


def _too_long(name: str) -> InputError:
    return InputError(f"{name} has more than the limit of {MAX_ROWS} rows")


def _records(name: str, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(
            f"{name}, row {number + 1}: {error}; is a quotation mark missing or stray?"
        ) from None


def _find_header(name: str, text: str, delimiters: str, columns: Collection[str]) -> tuple[str, int]:
    """The delimiter and the row that give most of the wanted columns. Rows above that one are a title."""
    wanted = set(map(_key, columns))
    ranks: dict[tuple[str, int], tuple[int, bool]] = {}
    for delimiter in delimiters:
        with suppress(InputError):  # Quotation marks are in order only under the right delimiter.
            for number, cells in islice(_records(name, text, delimiter), _MAX_TITLE_ROWS + 1):
                if titles := set(map(_key, set(cells))) - {""}:
                    ranks[delimiter, number - 1] = len(wanted & titles), len(titles) > 1
    if not ranks:
        list(islice(_records(name, text, delimiters[0]), _MAX_TITLE_ROWS))  # It may know why.
        raise InputError(f"{name} is empty; a table starts with a row that names its columns")
    return max(ranks, key=ranks.__getitem__)


def _key(title: str) -> str:
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", title).casefold())


def _places(name: str, header: list[str], columns: Collection[str]) -> dict[str, int]:
    keys, places = list(map(_key, header)), {}
    for column in columns:
        key = _key(column)
        found = [place for place, other in enumerate(keys) if other == key]
        if not found:
            raise InputError(f"{name}: {Names('column', filter(None, header)).unknown(column)}")
        if len(found) > 1:
            raise InputError(f"{name}: columns {found[0] + 1} and {found[1] + 1} are both called '{column}'")
        places[column] = found[0]
    return places


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((place + 1 for place, cell in enumerate(cells) if cell), default=0)]


def _require_straight_rows(sheet: Sheet, header: list[str], delimiter: str) -> None:
    """A delimiter too many shifts cells into the wrong columns, and a note would become an object."""
    lengths = Counter(len(row.cells) for row in sheet.rows)
    named, width = len(_trimmed(header)), max(len(header), max(lengths, key=lengths.__getitem__, default=0))
    last: object = None
    for row in sheet.rows:
        if len(row.cells) > width or any(row.cells[named:]):
            cause = f"it has more cells than the header's {named}; put a cell with {delimiter!r} in quotes"
            raise sheet.error(row, (), cause)
        stands_apart = isinstance(last, int) and row.label != last + 1
        is_unlike_a_row = stands_apart or len(row.cells) == 1 or _NOTE.search(str(row.cells[0]))
        if named > 1 and is_unlike_a_row and not any(row.cells[1:]):
            cause = f"{quoted(row.cells[0])} stands alone, like a note; remove the row or fill it in"
            raise sheet.error(row, (), cause)
        last = row.label


def _without_totals(sheet: Sheet) -> Sheet:
    """A last row that is called a total, and is one, is left out. Any other summary is in doubt."""
    for row in filter(_is_summary, sheet.rows):
        above = sheet.rows[:-1]
        if row is not sheet.rows[-1] or not any(_adds_up(above, *cell) for cell in enumerate(row.cells)):
            label = quoted(next(cell for cell in row.cells if cell != ""))
            raise sheet.error(row, (), f"{label} looks like a summary of other rows; remove or rename it")
        return Sheet(sheet.name, sheet.places, above)
    return sheet


def _is_summary(row: Row) -> bool:
    filled = (cell for cell in row.cells if cell != "")
    label = next(filled, "")
    is_labelled = isinstance(label, str) and _SUMMARY.fullmatch(label[:MAX_LABEL_LENGTH])
    return bool(is_labelled) and not any(isinstance(cell, str) and cell[0].isalpha() for cell in filled)


def _adds_up(rows: list[Row], place: int, total: Cell) -> bool:
    with suppress(BadCell):
        cells = [cell for row in rows for cell in row.cells[place : place + 1] if cell != ""]
        numbers = list(map(possible_numbers, cells))
        for mark, value in possible_numbers(total).items():
            if abs(sum(number.get(mark, 0) for number in numbers) - value) <= _ROUNDING * abs(value):
                return True
    return False
