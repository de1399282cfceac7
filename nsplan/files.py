"""Reads and writes users' files, with one size limit and errors that name the file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING

from nsplan.errors import InputError

MAX_FILE_BYTES = 32 * 2**20
_MAX_SHOWN_PATH = 200
_HEAD_BYTES = 1024

if TYPE_CHECKING:
    PathLike = str | os.PathLike[str]
else:
    PathLike = str | os.PathLike  # `isinstance` refuses the subscripted form.


class WriteError(InputError, OSError):
    """A file could not be written, as on a full disk."""


def shown_path(path: PathLike) -> str:
    """The path for a message, cut short in case a whole text was passed in its place."""
    return str(path)[:_MAX_SHOWN_PATH]


def read_bytes(path: PathLike) -> bytes:
    """The file's content, unless it is missing or past the size limit."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected a path, found {type(path).__name__}")
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {shown_path(path)}: {reason}") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MB")
    return content


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write the file, or raise an `InputError` that names it."""
    try:
        Path(path).write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def is_someone_elses(path: PathLike, opening: bytes, mark: bytes) -> bool:
    """Whether there is a file with content, other than one that opens so and soon has nsplan's mark."""
    if not Path(path).is_file():
        return False
    try:
        with Path(path).open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return True
    return bool(head) and not (head.startswith(opening) and mark in head)


def decode(content: bytes, name: PathLike, errors: str = "strict") -> str:
    """UTF-8 text, with or without a byte-order mark."""
    if b"\0" in content:
        raise InputError(f"{name} is binary or UTF-16, not UTF-8 text; save it as UTF-8")
    try:
        return content.decode("utf-8-sig", errors)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}:{line}: this is not UTF-8 text; save the file as UTF-8") from None


def read_text(path: PathLike, errors: str = "strict") -> str:
    """The file's text. Formats with comments pass `errors="replace"`: a comment may hold any bytes."""
    return decode(read_bytes(path), path, errors)


def read_lines(path: PathLike) -> Iterator[str]:
    """The lines of a log, which may be damaged and of any length. The size limit applies to each line."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected a path, found {type(path).__name__}")
    try:
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            line = file.readline(MAX_FILE_BYTES + 1)
            if "\0" in line.strip("\0\n"):
                raise InputError(f"{path} is binary or UTF-16, not UTF-8 text; save it as UTF-8")
            while line:
                if len(line) > MAX_FILE_BYTES:
                    raise InputError(f"{path} has a line past the limit of {MAX_FILE_BYTES // 2**20} MB")
                yield line
                line = file.readline(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {shown_path(path)}: {reason}") from None


def is_torn(line: str) -> bool:
    """Whether a line of JSON Lines was cut short. One that is complete but mistyped was not."""
    import json

    try:
        _, end = json.JSONDecoder().raw_decode(line)
    except json.JSONDecodeError as error:
        stops_inside_a_value = error.pos == len(line) or line[error.pos] == '"'
        return stops_inside_a_value or not line.endswith("}")
    except (ValueError, RecursionError):
        return False
    return line.startswith("{", end)  # Only its line end was lost.


def append(file: IO[bytes], content: bytes) -> None:
    """Write all of it to an unbuffered file. A disk that fills up takes a part, and fails on the rest."""
    try:
        while content:
            content = content[file.write(content) :]
    except OSError as error:
        raise WriteError(f"cannot write {file.name}: {error.strerror}") from None
