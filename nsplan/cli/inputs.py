"""Reads the files that a command names."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import nsplan
from nsplan.errors import InputError
from nsplan.files import MAX_FILE_BYTES, decode, read_text

if TYPE_CHECKING:
    from nsplan.cli.options import TableOption
    from nsplan.domains import DomainLike
    from nsplan.language.tables.table import Table
    from nsplan.pddl import Problem


def read_file_or_stdin(name: str, errors: str = "strict") -> str:
    if name != "-":
        return read_text(name, errors)
    if sys.stdin is None:
        raise InputError("standard input is closed")
    return decode(sys.stdin.buffer.read(MAX_FILE_BYTES + 1), "standard input", errors)


def load_problem(domain: str, problem: str, strict: bool, tables: Sequence[TableOption] = ()) -> Problem:
    if not tables:
        return nsplan.load(domain_file(domain), problem, strict=strict)
    table = read_tables(tables, nsplan.pddl.load_domain(domain_file(domain), strict=strict))
    return table.add_to(problem, strict=strict)


def read_tables(tables: Sequence[TableOption], domain: DomainLike) -> Table:
    first, *rest = (nsplan.read_table(t.path, t.facts, domain=domain, decimal=t.decimal) for t in tables)
    return sum(rest, first)


def domain_file(domain: str) -> Path:
    with suppress(OSError):  # `locate` says what is wrong, but takes a while to load.
        if Path(domain).is_file():
            return Path(domain)
    path = nsplan.domains.locate(domain)
    return path / "domain.pddl" if path.is_dir() else path


def example_paths(examples: tuple[tuple[str, str], ...]) -> list[tuple[Path, Path]]:
    """As paths, since the library takes a string for the text itself."""
    return [(Path(words), Path(pddl)) for words, pddl in examples]
