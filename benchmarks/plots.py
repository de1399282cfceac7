"""Draw the two plots of the benchmarks page from the stored rows.

python benchmarks/plots.py
"""

import json
from pathlib import Path

from matplotlib.figure import Figure

HERE = Path(__file__).parent
PLOTS = HERE.parent / "docs" / "plots"
PLANNERS = {"nsplan": "nsplan", "lama-first": "lama-first", "kairos": "Kairos"}
SETS = {"ipc-first": "small competition tasks", "ipc-large": "large competition tasks", "scale": "long tasks"}
LIMIT_SECONDS = 10


def runs(suite, part, methods):
    """For each task that all these methods were given, its row for each method."""
    tasks = {}
    for row in map(json.loads, (HERE / "results" / f"{suite}.jsonl").read_text("utf-8").splitlines()):
        if row["part"] == part and "seconds" in row:
            tasks.setdefault(row["task"], {})[row["method"]] = row
    return {task: rows for task, rows in tasks.items() if rows.keys() >= set(methods)}


def draw_coverage(axes):
    tasks = [rows for task, rows in runs("hard", "learning", PLANNERS).items() if task.endswith("-18")]
    for method, label in PLANNERS.items():
        times = sorted(rows[method]["seconds"] for rows in tasks if rows[method]["success"])
        axes.step([*times, LIMIT_SECONDS], [*range(1, len(times) + 1), len(times)], where="post", label=label)
    axes.set(xscale="log", xlabel="seconds", ylabel=f"tasks solved, of {len(tasks)}", ylim=(0, len(tasks)))


def draw_times(axes):
    for part, label in SETS.items():
        pairs = [
            (rows["lama-first"]["seconds"], rows["nsplan"]["seconds"])
            for rows in runs("scale", part, ("lama-first", "nsplan")).values()
            if rows["lama-first"]["success"] and rows["nsplan"]["success"]
        ]
        axes.scatter(*zip(*pairs, strict=True), s=16, alpha=0.7, label=label)
    axes.plot([0.1, 100], [0.1, 100], color="grey", linewidth=0.8, label="equal time")
    axes.set(xscale="log", yscale="log", xlabel="lama-first, seconds", ylabel="nsplan, seconds")


def main():
    PLOTS.mkdir(exist_ok=True)
    for name, draw in (("coverage", draw_coverage), ("times", draw_times)):
        figure = Figure(figsize=(6, 3.8), layout="constrained")
        axes = figure.subplots()
        draw(axes)
        axes.legend(frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(PLOTS / f"{name}.png", dpi=130)


if __name__ == "__main__":
    main()
