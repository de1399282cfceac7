"""A file of result rows, one JSON object a line, which survives a kill."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from nsplan.errors import InputError
from nsplan.files import PathLike

FORMAT = 1

Row = dict[str, Any]


def read_rows(path: PathLike) -> list[Row]:
    try:
        return _parse(Path(path).read_bytes(), path)[0]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _parse(content: bytes, path: PathLike) -> tuple[list[Row], int]:
    """The rows, and the length of a last one that a kill cut short."""
    lines, rows = content.split(b"\n"), list[Row]()
    for number, line in enumerate(lines, 1):
        try:
            row = json.loads(line) if line.strip() else None
        except (ValueError, RecursionError):
            if number == len(lines) and b'{"format"'.startswith(line[:9]):
                return rows, len(line)
            row = {}
        if isinstance(row, dict) and row.get("format", FORMAT) != FORMAT:
            raise InputError(f"{path} has format {row['format']!r}; this release reads format {FORMAT}")
        if row is not None and not (isinstance(row, dict) and {"format", "case", "success"} <= row.keys()):
            raise InputError(f"{path}: line {number} is not a row of results")
        rows += [row] if row else []
    return rows, 0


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
        file.seek(0)
        rows, unfinished = _parse(content := file.read(), path)
        file.truncate(len(content) - unfinished)
        if content[-1:] not in b"\n" and not unfinished:
            file.write(b"\n")
        yield rows, lambda row: file.write(json.dumps(row).encode() + b"\n")
