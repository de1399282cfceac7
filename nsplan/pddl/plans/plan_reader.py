"""Takes a plan in any form. The reader of texts is loaded late, since solving has no need of it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from nsplan.errors import InputError
from nsplan.files import MAX_FILE_BYTES
from nsplan.pddl.model.actions import Plan, Step
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.model.temporal import TimedPlan, Timing
from nsplan.pddl.reading.conversion import as_step, package_of


def as_plan(problem: Problem, plan: str | Iterable[Step | str]) -> Plan:
    """A plan from its text, its lines or its steps. On a temporal task, one with times is a `TimedPlan`."""
    is_temporal = Feature.TIME in problem.features
    if isinstance(plan, TimedPlan) and is_temporal:
        return plan
    if isinstance(plan, str):
        return parse_plan(problem, plan)
    if package_of(plan) == "unified_planning" and hasattr(plan, "actions"):
        return Plan(map(as_step, plan.actions))
    if package_of(plan) == "unified_planning" and hasattr(plan, "timed_actions"):
        return TimedPlan(
            (as_step(action), Timing(float(start), None if duration is None else float(duration)))
            for start, action, duration in plan.timed_actions
        )
    if not isinstance(plan, Iterable):
        raise InputError(f"expected a plan, found {plan!r}; pass `result.plan`, if `result.solved`")
    steps: list[Step] = []
    items = list(plan)
    lines = [item for item in items if isinstance(item, str)]
    if lines and len(lines) == len(items):
        from nsplan.pddl.plans.plan_logs import is_log

        if is_log(text := "\n".join(line.rstrip("\r\n") for line in lines)):
            return parse_plan(problem, text)
    for item in items:
        if isinstance(item, Step):
            steps.append(item)
        elif isinstance(item, str):
            steps += parse_plan(problem, item)
        else:
            raise InputError(f"expected a step such as '(stack a b)', found {item!r}")
    if len(lines) == len(items) and (is_temporal or any(":" in line for line in lines)):
        return parse_plan(problem, "\n".join(lines))  # Time stamps order the lines among each other.
    return Plan(steps)


def parse_plan(problem: Problem, text: str, file: str = "<plan>") -> Plan:
    """Read a plan as a planner, a person or a model writes it.

    These forms are read:

    - Numbered or bulleted steps, as in `1. (pick-up a)` or `Step 2: (stack a b)`.
    - `stack a b`, `stack(a, b)`, and several steps on a line.
    - Time stamps, as in `0.5: (move a b) [2]` or PlanSys2's columns. They give the order, and ties keep the
      written order.
    - Comments after `;`, `//` or `#`. A step after another step's `;` is refused, as it would be hidden.
    - Steps among titles, `<think>` blocks and prose that announces a step, describes the state, or names no
      action or object.
    - Code fences, of which the last plan counts. Steps outside it must repeat it whole, or be a draft that
      words such as "corrected" or "instead" set aside.
    - A planner's log, known by the line that announces a plan, or several of Fast Downward's plan files in
      one. The logs of Fast Downward and Kairos are tested on real output; those of POPF, OPTIC, LPG, TFD,
      ENHSP and FF on samples in their style. Without such a line, a text that seems to hold several plans is
      refused.

    Args:
        problem: Supplies the names of the actions and objects.
        text: The plan. Of a planner's log, the last plan counts.
        file: What error messages call the text.

    Returns:
        The steps. A misspelt one is kept, for `validate` to report. On a temporal task, steps with
        times or durations give a `TimedPlan`.

    Raises:
        InputError: If the text is not a plan, or has a line that might be a step and cannot be read.
    """
    if not isinstance(text, str):
        raise InputError(f"expected the plan's text, found {type(text).__name__}")
    if "\0" in text:
        raise InputError(f"{file} is binary, not a plan")
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{file} is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    if re.search(r"^[\ufeff \t]*+\(\s*+define\s*+\(", text, re.I | re.M):
        raise InputError(f"{file} holds a PDDL definition, not a plan; are the files swapped?")
    from nsplan.pddl.plans.plan_text import plan_in

    return plan_in(problem, text, file)
