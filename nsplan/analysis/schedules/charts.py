"""Saves a Gantt chart, and never over a file of the user's own."""

from __future__ import annotations

from pathlib import Path

from nsplan.errors import InputError
from nsplan.files import PathLike, is_someone_elses, write_bytes
from nsplan.views.gantt import SIGNATURE


def save_chart(chart: str, path: PathLike, overwrite: bool) -> None:
    if Path(path).suffix.lower() != ".svg":
        raise InputError(f"the chart is an SVG; name the file .svg, not {path}")
    if not overwrite and is_someone_elses(path, b"<svg", SIGNATURE.encode()):
        raise InputError(f"{path} exists, and is not a chart of nsplan's; pass overwrite=True to replace it")
    write_bytes(path, chart.encode())
