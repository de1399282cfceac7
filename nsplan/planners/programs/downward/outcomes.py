"""What Fast Downward's exit code, log and plan files say."""

from __future__ import annotations

import signal
from pathlib import Path

from nsplan.errors import Finding, InputError, PlannerError, UnsupportedError
from nsplan.pddl import Plan, Problem
from nsplan.planners.programs.downward.export import import_plan
from nsplan.planners.programs.process import LOG
from nsplan.result import Result, Status, solved_by

# The driver's exit codes.
_TRANSLATE_UNSOLVABLE, _SEARCH_UNSOLVABLE, _SEARCH_INCOMPLETE = 10, 11, 12
_SEARCH_OUT_OF_TIME = 23
_DRIVER_INPUT_ERROR = 36
_BAD_INPUT = (31, 33, _DRIVER_INPUT_ERROR)
UNSUPPORTED = (34, 37)
_STATUSES: dict[int | None, tuple[Status, str]] = {
    code: (status, meaning)
    for codes, status, meaning in (
        ((_TRANSLATE_UNSOLVABLE, _SEARCH_UNSOLVABLE), Status.UNSOLVABLE, "proved that no plan exists"),
        ((_SEARCH_INCOMPLETE, 13), Status.GAVE_UP, "ended its search without a plan"),
        ((20, 22, 24), Status.OUT_OF_MEMORY, "ran out of memory"),
        ((21, _SEARCH_OUT_OF_TIME, None), Status.TIMEOUT, "ran out of time"),
    )
    for code in codes
}
# How much of the log's end an error quotes.
_LOG_LINES = 8


def outcome(problem: Problem, alias: str, folder: Path, code: int | None, is_complete: bool) -> Result:
    """`is_complete` says that the search would find any plan that there is."""
    # An anytime alias numbers its plans, best last. A plan is whole once its cost line is there.
    files = sorted(folder.glob("sas_plan*"), key=lambda file: (len(file.name), file.name))
    if plans := [text for file in files if "; cost" in (text := file.read_text())]:
        return solved_by("fast-downward", Plan(import_plan(problem, plans[-1])))
    log = (folder / LOG).read_text(errors="replace")
    hit_cpu_limit = code in (256 - signal.SIGXCPU, -signal.SIGXCPU)  # The driver gives an unsigned byte.
    # A portfolio whose parts each get less than a second runs none of them, and fails an assertion.
    if hit_cpu_limit or "Unhandled exit codes: set()" in log:
        code = _SEARCH_OUT_OF_TIME
    # Older builds never claim a proof. With axioms, their heuristics see dead ends that are none.
    is_complete = is_complete and "Translator axioms: 0\n" in log
    if code == _SEARCH_INCOMPLETE and is_complete and "Completely explored state space" in log:
        code = _SEARCH_UNSOLVABLE
    if code in _STATUSES:
        status, meaning = _STATUSES[code]
        return Result(status, message=f"Fast Downward {meaning}")
    lines = [line for line in log.splitlines() if line.strip() and not line.startswith(("INFO", "[t="))]
    output = "\n".join(lines[-_LOG_LINES:])
    if code in UNSUPPORTED:
        raise unsupported(f"this setting of Fast Downward does not support the problem:\n{output}")
    if code == _DRIVER_INPUT_ERROR and "unknown alias" in log:
        raise InputError(f"Fast Downward has no alias {alias!r}; try lama-first or seq-opt-lmcut")
    if code in _BAD_INPUT:
        raise InputError(f"Fast Downward refused its input (exit code {code}):\n{output}")
    if "MemoryError" in log or "bad_alloc" in log:
        return Result(Status.OUT_OF_MEMORY, message="Fast Downward ran out of memory")
    if code in (256 - signal.SIGKILL, -signal.SIGKILL):
        return Result(Status.OUT_OF_MEMORY, message="Fast Downward was killed, most likely for memory")
    raise PlannerError(f"Fast Downward crashed (exit code {code}):\n{output}")


def unsupported(message: str) -> UnsupportedError:
    return UnsupportedError([Finding("error", message, kind="unsupported")])
