"""A file of result rows, one JSON object a line, which survives a kill."""

from __future__ import annotations

import json
import logging
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout

from nsplan.errors import InputError
from nsplan.events import Usage
from nsplan.files import PathLike, append, is_torn, read_lines

logger = logging.getLogger("nsplan")

# Format 2 adds `fingerprint` and, in a sweep, the fields of usage.
FORMAT = 2

Row = dict[str, Any]

_ROW_START = re.compile(r'(?=\{"format": \d+, "nsplan": )')
_TAIL_BYTES = 2**20


def usage_fields(usage: Usage) -> Row:
    return {"model_calls" if name == "calls" else name: count for name, count in vars(usage).items()}


def read_rows(path: PathLike) -> list[Row]:
    """The whole rows. One that a kill or a full disk cut short is left out, so that its case runs again."""
    rows = []
    for number, line in enumerate(read_lines(path), 1):
        line = line.strip("\0 \t\n")  # A power cut can leave zeros in place of what was written.
        if not line:
            continue
        row = _parsed(line)
        if row is None and _starts_a_row(line) and (_ROW_START.search(line, 1) or is_torn(line)):
            logger.warning("%s: line %d has a row that was cut short, which is left out", path, number)
            # A whole row may have been appended to the torn one.
            if (row := _parsed(_ROW_START.split(line)[-1])) is None:
                continue
        if isinstance(row, dict) and row.get("format", FORMAT) not in range(1, FORMAT + 1):
            raise InputError(f"{path} has format {row['format']!r}; this release reads up to format {FORMAT}")
        if not (isinstance(row, dict) and {"format", "case", "success"} <= row.keys()):
            raise InputError(f"{path}: line {number} is not a row of results")
        rows.append(row)
    return rows


def _starts_a_row(line: str) -> bool:
    """Whether the line starts as a row does, up to its end or to the start of another row."""
    first = "{" + line[1:].partition("{")[0]
    return line.startswith('{"format"') or (line.startswith("{") and '{"format"'.startswith(first))


def _parsed(line: str) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


@contextmanager
def appending(path: PathLike | None) -> Iterator[tuple[list[Row], Callable[[Row], object]]]:
    """The rows so far, and a function that adds one. One process at a time may add to a file."""
    if path is None:
        yield [], lambda row: None
        return
    path = Path(path)
    lock = Path(tempfile.gettempdir(), f"nsplan-{sha256(bytes(path.resolve())).hexdigest()[:16]}.lock")
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(lock, timeout=0))
            path.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(path.open("a+b", buffering=0))
        except Timeout:
            raise InputError(f"another run is adding rows to {path}") from None
        except OSError as error:
            raise InputError(f"cannot add rows to {path}: {error.strerror}") from None
        rows = read_rows(path)
        _end_last_line(file)
        yield rows, lambda row: append(file, json.dumps(row).encode() + b"\n")


def _end_last_line(file: IO[bytes]) -> None:
    """Give the last line its line end, or remove it if it is only a torn row."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - _TAIL_BYTES))
    _, line_end, tail = file.read().rpartition(b"\n")
    if not tail:
        return
    line = tail.decode("utf-8-sig", "replace").strip("\0 \t")
    is_whole_line = bool(line_end) or len(tail) == size
    if is_whole_line and not _ROW_START.search(line, 1) and "\r" not in line and _parsed(line) is None:
        file.truncate(size - len(tail))
    else:
        append(file, b"\n")
