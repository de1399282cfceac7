"""An episode log: JSON Lines, in which each episode starts with a row that gives the format.

Every row has its episode's `id`, so several robots can append to one file at once.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nsplan.errors import InputError
from nsplan.files import PathLike, WriteError, append, is_torn, read_lines

FORMAT = 3

Row = dict[str, Any]
NumberedRows = list[tuple[int, Row]]

_ID = re.compile(r'\{"id": "(\w+)", ')
_HEADER = '{"format": '
_HEAD_BYTES = 4096


@contextmanager
def appending(path: PathLike | None) -> Iterator[Callable[[Row], None] | None]:
    """Start an episode in a log, and give a function that adds a row to it."""
    if path is None:
        yield None
        return
    try:
        _require_log(Path(path))
        file = Path(path).open("ab", buffering=0)  # noqa: SIM115
    except OSError as error:
        raise WriteError(f"cannot write the log {path}: {error.strerror}") from None
    with file:
        name = {"id": os.urandom(6).hex()}
        # The last row of an earlier episode may lack its line end.
        start = "\n" if file.seekable() and file.tell() else ""
        append(file, f"{start}{json.dumps({'format': FORMAT, **name})}\n".encode())
        yield lambda row: append(file, json.dumps(name | row).encode() + b"\n")


def _require_log(path: Path) -> None:
    """Rows at its end would spoil a file of another kind. A pipe or a terminal takes anything."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).decode("utf-8-sig", "replace")
    first = head.lstrip("\0 \t\r\n").partition("\n")[0].rstrip("\0\r")
    row = _parsed(first)
    is_torn_header = _HEADER.startswith(first) or first.startswith(_HEADER)
    if not (is_torn_header if row is None else "format" in row and row.keys() <= {"format", "id"}):
        raise InputError(f"{path} exists, and is not a log of episodes; name another file")


@dataclass
class _Section:
    header: Row
    lines: list[tuple[int, str]] = field(default_factory=list)

    @property
    def name(self) -> str:
        """Formats 1 and 2 have none."""
        return str(self.header.get("id", ""))


def last_episode(path: PathLike) -> NumberedRows:
    """The rows of the episode that began last, with their line numbers. Damage to others does not matter."""
    (section,) = _sections(path, only_last=True)
    return _rows(path, section)


def episodes(path: PathLike) -> Iterator[NumberedRows]:
    """Each episode's rows with their line numbers."""
    return (_rows(path, section) for section in _sections(path, only_last=False))


def _sections(path: PathLike, only_last: bool) -> Iterator[_Section]:
    open_sections: dict[str, _Section] = {}
    latest = None
    for number, line in enumerate(read_lines(path), 1):
        line = line.strip("\0 \t\n")  # A power cut can leave zeros in place of what was written.
        if '"format"' in line and "format" in (row := _parsed(line) or {}):
            latest = _Section(row)
            if only_last:
                open_sections.clear()
            for name, section in list(open_sections.items()):
                if not name or (section.lines and "end" in (_parsed(section.lines[-1][1]) or {})):
                    yield open_sections.pop(name)
            open_sections[latest.name] = latest
        elif _HEADER.startswith(line) or (line.startswith(_HEADER) and is_torn(line)):
            continue  # Blank, or an episode that was cut short before it began.
        elif latest is None:
            raise InputError(f"{path} is not the log of an episode: row {number} gives no format")
        elif owner := open_sections.get(_name_in(line) or latest.name):
            owner.lines.append((number, line))
    if latest is None:
        raise InputError(f"{path} is empty")
    yield from open_sections.values()


def _name_in(line: str) -> str:
    if match := _ID.match(line):
        return match[1]
    # A tool may have written the rows again, with other spaces or in another order.
    return str((_parsed(line) or {}).get("id", "")) if '"id"' in line else ""


def _rows(path: PathLike, section: _Section) -> NumberedRows:
    version, lines = section.header["format"], section.lines
    if version not in range(1, FORMAT + 1):
        raise InputError(f"{path} has format {version!r}; this release reads 1 to {FORMAT}")
    if lines and is_torn(lines[-1][1]):
        lines.pop()  # A kill or a full disk cut it short.
    rows = [(number, _parsed(line) or {}) for number, line in lines]
    return rows if version == FORMAT else _from_format_2(rows)


def _from_format_2(rows: NumberedRows) -> NumberedRows:
    """It credited one step with all that changed while several ran. Format 1 has fewer kinds of rows."""
    events = (row.get("event") for _, row in rows)
    if any(isinstance(event, list) and event[:1] == ["dispatch"] for event in events):
        for _, row in rows:
            if isinstance(facts := row.get("facts"), list) and facts[:1] == ["changes"]:
                facts[0] = "assumed"
    return rows


def _parsed(line: str) -> Row | None:
    """None if the line is not JSON, and an empty row if it is JSON of another shape."""
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else {}
