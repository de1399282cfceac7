"""Outside planners that look for better plans until their time ends."""

from __future__ import annotations

import json
from contextlib import AbstractContextManager
from pathlib import Path

from nsplan.budget import Budget
from nsplan.errors import PlannerError
from nsplan.pddl import Plan, Problem
from nsplan.planners.costs import objective
from nsplan.planners.programs.downward import direct
from nsplan.planners.programs.downward.export import export, import_plan
from nsplan.planners.programs.process import run, scratch_folder
from nsplan.rewriting.costs import with_whole_costs

# Restarting weighted A* (Richter et al., 2010) with LAMA's heuristics. Each plan bounds the next search.
_WEIGHTS = (5, 3, 2, 1)
_SEARCH = (
    "let(hlm,landmark_sum(lm_reasonable_orders_hps(lm_rhw())),"
    "let(hff,ff(),"
    "iterated([{searches}],repeat_last=true,bound={bound})))"
)
_LARGEST_BOUND = 2**31 - 2
# Its exit codes for a crash, bad input or an unsupported feature.
_FAILURES = range(30, 40)


def downward_plans(driver: Path, problem: Problem, known: Plan, budget: Budget) -> list[Plan]:
    """Fast Downward's best plan, if any, among those cheaper than `known`. The caller validates it."""
    whole = with_whole_costs(problem, objective(problem, known)).problem
    bound = min(round(objective(whole, known)), _LARGEST_BOUND)
    searches = ",".join(f"lazy_wastar([hff,hlm],preferred=[hff,hlm],w={weight})" for weight in _WEIGHTS)
    search = _SEARCH.format(searches=searches, bound=bound)
    with budget.threads.priority(), _exported(whole) as folder:
        if (code := direct.translate(driver, folder, budget, None)) == 0:
            code = direct.search(driver, search, folder, budget, None)
        if code in _FAILURES:
            raise PlannerError(f"the search for a cheaper plan failed (exit code {code})")
        # A plan is whole once its cost line is there.
        texts = [text for text in _numbered(folder, "sas_plan") if "; cost" in text]
    return [Plan(import_plan(whole, text)) for text in texts[-1:]]


def kairos_plans(program: Path, problem: Problem, budget: Budget) -> list[Plan]:
    """The last plans of Kairos's anytime mode, best first, with retimings. The caller validates them."""
    from nsplan.planners.programs.kairos.planner import Kairos
    from nsplan.planners.programs.kairos.plans import read_plan, retimings
    from nsplan.planners.programs.kairos.program import limit_arguments
    from nsplan.rewriting.costs import without_idle_costs

    epsilon = Kairos().epsilon
    with _exported(without_idle_costs(problem).problem, keep_metric=True) as folder:
        options = ["--anytime", "--format", "json", "--output", "plan", "--epsilon", str(epsilon)]
        run(program, [*direct.FILES, *options, *limit_arguments(budget.remaining, None)], folder, budget)
        # The deadline may have cut the last file short.
        texts = [text for text in _numbered(folder, "plan") if _is_json(text)]
    plans = [read_plan(problem, text) for text in reversed(texts[-2:])]
    return [retimed for plan in plans for retimed in retimings(problem, plan, epsilon)]


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _exported(problem: Problem, keep_metric: bool = False) -> AbstractContextManager[Path]:
    return scratch_folder(dict(zip(direct.FILES, export(problem, keep_metric), strict=True)))


def _numbered(folder: Path, stem: str) -> list[str]:
    files = sorted(folder.glob(f"{stem}.[0-9]*"), key=lambda file: (len(file.name), file.name))
    return [file.read_text(errors="replace") for file in files]
