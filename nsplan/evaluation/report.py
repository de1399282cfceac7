"""Rows of results, as tables, plots, a data frame or CSV."""

from __future__ import annotations

import csv
import json
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nsplan.errors import InputError
from nsplan.evaluation.store import Row, read_rows
from nsplan.evaluation.tables import grouped, interval, table
from nsplan.extras import needing
from nsplan.files import PathLike
from nsplan.pddl.model.names import Names
from nsplan.views.rendering import render

_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True, repr=False)
class Report:
    """A row for each case. A crash has a `crash` field, and is counted apart from failures."""

    rows: list[Row]

    @staticmethod
    def load(path: PathLike) -> Report:
        return Report(read_rows(path))

    def table(self, *by: str) -> str:
        """Markdown, with a line for each value of these fields; by default, each method and model."""
        return table(*self._summary(by))

    def frame(self) -> Any:
        """The rows as a pandas data frame."""
        with needing("bench", "A data frame"):
            import pandas
        return pandas.json_normalize(self.rows)

    def plot(self, metrics: str | Sequence[str] = "success", x: str = "task", by: str = "method") -> Any:
        """A matplotlib figure of means, with a panel for each metric. Rates have 95% intervals."""
        with needing("bench", "A plot"):
            from matplotlib.figure import Figure
        metrics = [metrics] if isinstance(metrics, str) else metrics
        self._require([*metrics, x, by])
        places = [value for (value,) in grouped(self.rows, x)]
        series = grouped(self.rows, by, *["model"] * (by == "method"))
        figure = Figure((max(4.5, 0.9 * len(places)) * len(metrics), 4), layout="constrained")
        for axes, metric in zip(figure.subplots(1, len(metrics), squeeze=False)[0], metrics, strict=True):
            width = 0.8 / len(series)
            for offset, (name, rows) in enumerate(series.items()):
                groups = grouped(rows, x)
                means, *errors = zip(*(_estimate(groups[(p,)], metric) for p in places), strict=True)
                positions = [n - 0.4 + width * (offset + 0.5) for n in range(len(places))]
                axes.bar(positions, means, width, yerr=errors, label=_label(*name))
            axes.set_xticks(range(len(places)), list(map(_label, places)), rotation=20, ha="right")
            axes.set_title(_label(metric))
        figure.legend(
            *axes.get_legend_handles_labels(), loc="outside lower center", ncols=min(3, len(metrics) + 1)
        )
        return figure

    def to_csv(self, path: PathLike) -> None:
        """A text that a spreadsheet would take for a formula gets an apostrophe before it."""
        fields = list(dict.fromkeys(field for row in self.rows for field in row))
        try:
            with Path(path).open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
                lines: list[Sequence[object]] = [
                    fields,
                    *([row.get(field) for field in fields] for row in self.rows),
                ]
                csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, line) for line in lines)
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None

    def to_json(self) -> str:
        return json.dumps(self.rows, indent=2, ensure_ascii=False)

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        header, rows = self._summary(())
        return render("report.html", report=self, header=header, rows=rows)

    def _summary(self, by: Sequence[str]) -> tuple[list[str], list[list[object]]]:
        self._require(by)
        by = by or [
            field for field in ("part", "method", "model") if any(row.get(field) for row in self.rows)
        ]
        lines: list[list[object]] = []
        for key, rows in grouped(self.rows, *by).items():
            won, crashed = sum(bool(row["success"]) for row in rows), sum("crash" in row for row in rows)
            rate = "{:.0%} ({:.0%} to {:.0%})".format(won / len(rows), *interval(won, len(rows)))
            seconds = float(statistics.median(row.get("seconds") or 0 for row in rows))
            lines.append(
                [
                    *("" if part is None else str(part) for part in key),
                    won,
                    len(rows) - won - crashed,
                    crashed,
                    rate,
                    seconds,
                ]
            )
        return [*by, "succeeded", "failed", "crashed", "success (95% interval)", "median s"], lines

    def _require(self, fields: Sequence[str]) -> None:
        known = dict.fromkeys(field for row in self.rows for field in row)
        for field in (field for field in fields if field not in known):
            raise InputError(Names("field", known).unknown(field))


def _estimate(rows: list[Row], metric: str) -> tuple[float, float, float]:
    """The mean, and how far its interval reaches below and above."""
    values = [row[metric] for row in rows if isinstance(row.get(metric), int | float)]
    mean = statistics.fmean(values) if values else float("nan")
    if not values or not all(isinstance(value, bool) for value in values):
        return mean, 0, 0
    low, high = interval(sum(values), len(values))
    return mean, max(0, mean - low), max(0, high - mean)


def _label(*parts: object) -> str:
    # Between dollar signs, matplotlib would read a formula.
    return ", ".join(str(part) for part in parts if part is not None).replace("$", r"\$")


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS) else value
