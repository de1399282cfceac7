"""An episode log: JSON Lines, in which each episode starts with a row that gives the format."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nsplan.errors import InputError
from nsplan.files import PathLike, WriteError, append, is_torn, read_lines

FORMAT = 2
# Format 2 adds kinds of rows, and changes none.
_READABLE = (1, 2)

Row = dict[str, Any]

_HEADERS = {number: json.dumps({"format": number}) for number in _READABLE}


@contextmanager
def appending(path: PathLike | None) -> Iterator[Callable[[Row], None] | None]:
    """Start an episode in a log, and give a function that adds a row to it."""
    if path is None:
        yield None
        return
    try:
        file = Path(path).open("ab", buffering=0)  # noqa: SIM115
    except OSError as error:
        raise WriteError(f"cannot write the log {path}: {error.strerror}") from None
    with file:
        # The last row of an earlier episode may lack its line end.
        start = "\n" if file.seekable() and file.tell() else ""
        append(file, f"{start}{_HEADERS[FORMAT]}\n".encode())
        yield lambda row: append(file, json.dumps(row).encode() + b"\n")


def last_episode(path: PathLike) -> list[tuple[int, Row]]:
    """The last episode's rows with their line numbers. Damage to earlier episodes does not matter."""
    return _rows(path, *deque(_sections(path), maxlen=1)[0])


def episodes(path: PathLike) -> Iterator[list[tuple[int, Row]]]:
    """Each episode's rows with their line numbers."""
    return (_rows(path, header, lines) for header, lines in _sections(path))


def _sections(path: PathLike) -> Iterator[tuple[Row, list[tuple[int, str]]]]:
    header, lines = None, list[tuple[int, str]]()
    for number, line in enumerate(read_lines(path), 1):
        line = line.strip("\0 \t\n")  # A power cut can leave zeros in place of what was written.
        if '"format"' in line and "format" in (row := _parsed(line) or {}):
            if header is not None:
                yield header, lines
            header, lines = row, []
        elif any(whole.startswith(line) for whole in _HEADERS.values()):
            continue  # Blank, or an episode that was cut short before it began.
        elif header is None:
            raise InputError(f"{path} is not the log of an episode: row {number} gives no format")
        else:
            lines.append((number, line))
    if header is None:
        raise InputError(f"{path} is empty")
    yield header, lines


def _rows(path: PathLike, header: Row, lines: list[tuple[int, str]]) -> list[tuple[int, Row]]:
    if header["format"] not in _READABLE:
        raise InputError(f"{path} has format {header['format']!r}; this release reads 1 to {FORMAT}")
    if lines and is_torn(lines[-1][1]):
        lines.pop()  # A kill or a full disk cut it short.
    return [(number, _parsed(line) or {}) for number, line in lines]


def _parsed(line: str) -> Row | None:
    """None if the line is not JSON, and an empty row if it is JSON of another shape."""
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else {}
