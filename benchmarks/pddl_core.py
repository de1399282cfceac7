"""Reading against Fast Downward's parser, and validation against unified-planning's, by CPU time."""

import argparse
import json
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from nsplan.evaluation.revision import current_commit
from nsplan.generators import generate
from nsplan.pddl import Plan, Problem, Step, validate

REPEATS = 5
# Each reader runs in a fresh process, as Fast Downward's licence asks, and is timed after its imports.
TIMER = """
import sys, time
{setup}
start = time.process_time()
read(*sys.argv[1:])
print(time.process_time() - start)
"""
OURS = "from nsplan.pddl import load as read"
THEIRS = "sys.path.insert(0, {folder!r})\nfrom fast_downward.translate.pddl_parser import open as read"

Row = dict[str, object]


def reading(domain: str, size: int) -> Row:
    spec = find_spec("up_fast_downward")
    if spec is None or spec.origin is None:
        sys.exit("this benchmark needs up-fast-downward")
    translator = Path(spec.origin).parent / "downward/builds/release/bin"
    problem = generate(domain, size).problem
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "domain.pddl"), Path(folder, "problem.pddl")]
        for file, value in zip(files, (problem.domain, problem), strict=True):
            file.write_text(str(value))

        def seconds(setup: str) -> float:
            return float(subprocess.check_output([sys.executable, "-c", TIMER.format(setup=setup), *files]))

        pairs = [(seconds(OURS), seconds(THEIRS.format(folder=str(translator)))) for _ in range(REPEATS)]
    ours, theirs = map(min, zip(*pairs, strict=True))
    return {
        "measure": "read",
        "domain": domain,
        "facts": len(problem.init),
        "nsplan_s": round(ours, 4),
        "fast_downward_s": round(theirs, 4),
        "ratio": round(ours / theirs, 2),
        "success": ours <= 2 * theirs,
    }


def rebuild(problem: Problem) -> Plan:
    """Takes every stack of blocks down, then builds the goal's."""
    under = dict(atom.args for atom in problem.sorted_init if atom.predicate == "on")
    steps = []
    for (block,) in (atom.args for atom in problem.sorted_init if atom.predicate == "clear"):
        while block in under:
            steps += [Step("unstack", (block, under[block])), Step("put-down", (block,))]
            block = under[block]
    for atom in problem.goal.parts:
        if atom.predicate == "on":
            steps += [Step("pick-up", atom.args[:1]), Step("stack", atom.args)]
    return Plan(steps)


def fastest(is_valid: Callable[[], bool]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        if not is_valid():
            sys.exit("a validator rejected the plan")
        times.append(time.process_time() - start)
    return min(times)


def validation(size: int) -> Row:
    from unified_planning.engines.plan_validator import SequentialPlanValidator
    from unified_planning.io import PDDLReader

    problem = generate("blocksworld", size).problem
    plan, reader, validator = rebuild(problem), PDDLReader(), SequentialPlanValidator()
    their_problem = reader.parse_problem_string(str(problem.domain), str(problem))
    their_plan = reader.parse_plan_string(their_problem, str(plan))
    ours = fastest(lambda: validate(problem, plan).valid)
    theirs = fastest(lambda: validator.validate(their_problem, their_plan).status.name == "VALID")
    return {
        "measure": "validate",
        "blocks": size,
        "steps": len(plan),
        "nsplan_steps_per_s": round(len(plan) / ours),
        "unified_planning_steps_per_s": round(len(plan) / theirs),
        "ratio": round(theirs / ours, 1),
        "success": theirs >= 20 * ours,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="also write the rows to this file")
    out = parser.parse_args().out
    rows = [reading("blocksworld", 9_900), reading("barman-new", 2_000), validation(10), validation(50)]
    origin = {"commit": current_commit(), "python": platform.python_version()}
    text = "".join(json.dumps(row | origin) + "\n" for row in rows)
    print(text, end="")
    if out:
        out.write_text(text)
    sys.exit(not all(row["success"] for row in rows))


if __name__ == "__main__":
    main()
