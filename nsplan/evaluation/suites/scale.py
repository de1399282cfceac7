"""nsplan against `lama-first`, each as a whole process."""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from nsplan.errors import InfrastructureError
from nsplan.evaluation.runner import Case
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.store import Row
from nsplan.evaluation.suites import small_deliveries, start
from nsplan.evaluation.suites.disguise import disguise
from nsplan.evaluation.tables import grouped, table
from nsplan.generators import generate
from nsplan.pddl import parse, validate
from nsplan.planners.programs.downward.process import packaged_driver

PARTS = (
    "generated",
    "scale",
    "ipc-large",
    "ipc-first",
    "scale-renamed",
    "ipc-large-renamed",
    "ipc-first-renamed",
    small_deliveries.PART,
    start.PART,
)
_IN_OTHER_MODULES = {module.PART: module for module in (small_deliveries, start)}

Texts = Callable[[], tuple[str, str]]

_GENERATED = (("blocksworld", 50), ("barman-new", 20), ("gripper-new", 300))
# Hours would not be enough for lama-first on these.
_OURS_ONLY = ("blocksworld-1000", "barman-100", "barman-1000", "grippers-10000")


def default_parts(settings: Settings) -> tuple[str, ...]:
    return PARTS[1:] if settings.data else PARTS[:1]


def cases(part: str, settings: Settings) -> Iterator[Case]:
    if part in _IN_OTHER_MODULES:
        yield from _IN_OTHER_MODULES[part].cases(settings)
        return
    source = part.removesuffix("-renamed")
    limit = settings.timeout or (30 if source.startswith("ipc") else 300)
    for task, texts in list(_tasks(source, settings))[: settings.episodes]:
        if source != part:
            texts = partial(_disguised, texts, settings.seed)
        for method in ("nsplan",) if task in _OURS_ONLY else ("lama-first", "nsplan"):
            skip = _is_beyond_baseline if (source, method) == ("ipc-first", "nsplan") else None
            yield Case(
                {"part": part, "task": task, "method": method}, partial(_run, texts, method, limit), skip
            )


def _tasks(source: str, settings: Settings) -> Iterator[tuple[str, Texts]]:
    if source == "generated":
        for name, size in _GENERATED:
            yield f"{name}-{size}", partial(_generated, name, size, settings.seed)
    elif source == "scale":
        for problem in sorted(settings.folder("scale").glob("*.pddl")):
            domain = settings.folder("llm-p") / problem.stem.rpartition("-")[0] / "domain.pddl"
            yield problem.stem, partial(_read, domain, problem)
    else:
        for folder in sorted(path for path in settings.folder(source).iterdir() if path.is_dir()):
            domain, problem = sorted(folder.glob("*.pddl"), key=lambda file: "domain" not in file.name)[:2]
            yield folder.name, partial(_read, domain, problem)


def _generated(name: str, size: int, seed: int) -> tuple[str, str]:
    problem = generate(name, size, seed).problem
    return str(problem.domain), str(problem)


def _read(domain: Path, problem: Path) -> tuple[str, str]:
    return domain.read_text("latin-1"), problem.read_text("latin-1")


def _disguised(texts: Texts, seed: int) -> tuple[str, str]:
    return disguise(parse(*texts()), seed)


def _is_beyond_baseline(rows: list[Row]) -> bool:
    """This set asks only whether nsplan keeps up, so the tasks that lama-first fails are left out."""
    return bool(rows) and rows[-1]["method"] == "lama-first" and not rows[-1]["success"]


def _run(texts: Texts, method: str, limit: float) -> Row:
    if (driver := packaged_driver()) is None:
        raise InfrastructureError("this suite needs Fast Downward: pip install up-fast-downward")
    domain, problem = texts()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "domain.pddl").write_text(domain, "utf-8")
        (folder / "problem.pddl").write_text(problem, "utf-8")
        ours = method == "nsplan"
        command = ["-m", "nsplan", "solve"] if ours else [str(driver), "--alias", method]
        measure = [sys.executable, "-I", str(Path(__file__).with_name("measure.py")), str(limit), "output"]
        arguments = [*measure, sys.executable, *command, "domain.pddl", "problem.pddl"]
        row: Row = json.loads(subprocess.run(arguments, cwd=folder, capture_output=True, check=True).stdout)
        if row["exit"]:
            return {"success": False, **row}
        plan = (folder / ("output" if ours else "sas_plan")).read_text("utf-8")
    steps = sum(line.startswith("(") for line in plan.splitlines())
    return {"success": validate(parse(domain, problem), plan).valid, "steps": steps, **row}


def report(part: str, rows: list[Row]) -> str:
    if part in _IN_OTHER_MODULES:
        return str(_IN_OTHER_MODULES[part].report(rows))
    tasks = {task: {row["method"]: row for row in group} for (task,), group in grouped(rows, "task").items()}
    pairs = {task: (runs["lama-first"], runs["nsplan"]) for task, runs in tasks.items() if len(runs) == 2}
    lines = [
        [
            task,
            method,
            row["success"],
            *(row.get(key, "") for key in ("seconds", "cpu_seconds", "peak_mb", "steps")),
        ]
        for task, runs in tasks.items()
        for method, row in runs.items()
    ]
    text = [table(["task", "method", "solved", "wall s", "CPU s", "peak MB", "steps"], lines), ""]
    both = {task: (base, ours) for task, (base, ours) in pairs.items() if base["success"] and ours["success"]}
    speed = {task: base["seconds"] / ours["seconds"] for task, (base, ours) in both.items()}
    length = {task: max(ours["steps"], 1) / max(base["steps"], 1) for task, (base, ours) in both.items()}
    if 0 < len(both) <= 12:
        text += [
            table(["task", "times faster", "length ratio"], [[t, speed[t], length[t]] for t in both]),
            "",
        ]
    if both:
        text.append(
            f"Solved by both: {len(both)} of {len(pairs)}; in geometric mean "
            f"{statistics.geometric_mean(speed.values()):.2f} times faster, "
            f"with plans {statistics.geometric_mean(length.values()):.2f} times as long."
        )
    lists = {
        "Only nsplan": [t for t, (base, ours) in pairs.items() if ours["success"] > base["success"]],
        "Only lama-first": [t for t, (base, ours) in pairs.items() if base["success"] > ours["success"]],
        "Slower than 1.3 x lama-first + 0.5 s": [
            task for task, (base, ours) in both.items() if ours["seconds"] > 1.3 * base["seconds"] + 0.5
        ],
    }
    return "\n".join([*text, *(f"{title}: {', '.join(names) or 'none'}." for title, names in lists.items())])
