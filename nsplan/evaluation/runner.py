"""Runs a suite's cases one after another, keeping a row for each as it ends."""

from __future__ import annotations

import json
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

import nsplan
from nsplan.errors import InfrastructureError, InputError

FORMAT = 1

Row = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    parts: Sequence[str] = ()
    only: str = ""
    data: Path | None = None
    seed: int = 0
    episodes: int | None = None
    timeout: float | None = None
    model: str | None = None

    def folder(self, name: str) -> Path:
        if self.data is None or not (self.data / name).is_dir():
            raise InputError(
                f"this needs the data set '{name}': pass --data, as docs/benchmarks.md describes"
            )
        return self.data / name


@dataclass(frozen=True)
class Case:
    """`key` names the case; `run` gives its measurements, `success` among them, or None to skip it."""

    key: Row
    run: Callable[[list[Row]], Row | None]


def run_cases(cases: Iterable[Case], settings: Settings, out: Path | None) -> list[Row]:
    """The rows of these cases. Those already in `out` are not run again; each case sees the rows so far."""
    try:
        wanted = re.compile(settings.only)
    except re.error as error:
        raise InputError(f"--only is not a regular expression: {error}") from None
    chosen = [case for case in cases if wanted.search(f"{case.key['task']} {case.key['method']}")]
    stored = {row["case"]: row for row in _read_rows(out)} if out else {}
    rows: list[Row] = []
    for case in tqdm(chosen, unit="case", disable=None):
        key = {**case.key, "seed": settings.seed, "timeout": settings.timeout}
        name = "|".join(map(str, key.values()))
        if name in stored:
            rows.append(stored[name])
        elif (measured := _measure(case, rows)) is not None:
            rows.append({"format": FORMAT, "nsplan": nsplan.__version__, "case": name, **key, **measured})
            if out:
                with out.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(rows[-1]) + "\n")
    return rows


def _measure(case: Case, rows: list[Row]) -> Row | None:
    started = time.monotonic()
    try:
        measured = case.run(rows)
    except InfrastructureError:
        raise
    except Exception as error:  # One case's crash is recorded as such, and must not end a long run.
        measured = {"success": False, "crash": f"{type(error).__name__}: {error}"}
    return measured and {"seconds": round(time.monotonic() - started, 4), **measured}


def _read_rows(path: Path) -> list[Row]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(0)
            *lines, unfinished = file.read().split(b"\n")
            rows = [json.loads(line) for line in lines if line.strip()]
            is_ours = all(isinstance(row, dict) and row.get("format") == FORMAT for row in rows)
            if not is_ours or not b'{"format"'.startswith(unfinished[:9]):
                raise ValueError(f"it does not hold benchmark rows of format {FORMAT}")
            # A kill may have cut the last row short; its case runs again.
            file.truncate(file.tell() - len(unfinished))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot add rows to {path}: {error}") from None
    return rows


def grouped(rows: Iterable[Row], *fields: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row.get(field) for field in fields)].append(row)
    return groups


def table(header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    """A Markdown table with aligned columns."""
    cells = [[f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in line] for line in lines]
    widths = [max(map(len, column)) for column in zip(header, *cells, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in [header, rule, *cells])


def share(rows: Sequence[Row], field: str = "success") -> str:
    """How many of the rows are successes, with crashes counted apart."""
    crashes = sum("crash" in row for row in rows)
    return f"{sum(bool(row.get(field)) for row in rows)}/{len(rows)}" + f" ({crashes} crashed)" * bool(
        crashes
    )
