"""Reads plans as planners, people and models write them. What might be a step is read or refused."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from nsplan.pddl.model.actions import Plan, Step
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.problem import Problem
from nsplan.pddl.plans.plan_lines import PlanLine, content, read_line
from nsplan.pddl.plans.plan_logs import SeveralPlansError, last_plan
from nsplan.pddl.plans.plan_prose import PlanVocabulary, UnreadWords
from nsplan.pddl.plans.plan_times import TimingError, timed_plan
from nsplan.pddl.plans.unreadable import UnreadablePlanError

_WRAPPED = re.compile(r"\([\w\-\s]++\)")
# A chat template may open the reasoning itself, so that only its end is in the reply.
_REASONING = re.compile(r"\A(?:(?!</?think>).)*+</think>|<think>.*?(?:</think>|\Z)", re.S)
_SUPERSEDES = re.compile(r"\b(?:better|instead|corrected|revised|fixed|final (?:plan|answer))\b", re.I)
_SEVERAL_PLANS = "the text seems to hold several plans, with no sure sign where the last starts; keep one"
# How much of a line an error quotes.
_QUOTED_WIDTH = 60


class WrittenStep(NamedTuple):
    """A step, and the span of the text's line that holds it."""

    step: Step
    start: int
    end: int


class _LocatedLine(NamedTuple):
    """A line with its span. Odd blocks are fenced."""

    line: PlanLine
    start: int
    end: int
    block: int


def plan_in(problem: Problem, text: str, file: str) -> Plan:
    """The plan in a text, or `UnreadablePlanError`."""

    def refusal(row: _LocatedLine, cause: str) -> UnreadablePlanError:
        number = len(text[: row.start + 1].splitlines())
        found = text[row.start : row.end].strip()[:_QUOTED_WIDTH]
        return UnreadablePlanError(f"{file}:{number}: cannot read {found!r}: {cause}")

    try:
        rows = _rows(problem, text)
    except SeveralPlansError as error:
        raise refusal(_LocatedLine(PlanLine(), *error.span, 0), _SEVERAL_PLANS) from None
    answer = _answer(rows)
    if again := _restart(text, answer):
        raise refusal(again, _SEVERAL_PLANS)
    if stray := _stray(text, rows, answer):
        raise refusal(stray, "it stands outside the last fenced plan; put all steps in one place")
    for index, row in enumerate(answer):
        if row.line.is_cut_short:
            raise refusal(row, "a ')' is missing, or the plan is truncated")
        if _is_doubtful(answer, index):
            advice = "write each step as (action argument …) on its own line, and start remarks with ';'"
            raise refusal(row, f"it may hold a step; {advice}")
    timed = [(t, step, row) for row in answer for t, step in zip(row.line.times, row.line.steps, strict=True)]
    if not timed and any(map(content, text.splitlines())):
        raise UnreadablePlanError(f"{file} holds no step; write one a line, as (action argument …)")
    if Feature.TIME in problem.features:
        try:
            return timed_plan(problem, [row.line for row in answer])
        except TimingError as error:
            raise refusal(answer[error.index], str(error)) from None
    times = [time for time, _, _ in timed if time is not None]
    if times != sorted(times):
        if untimed := [row for time, _, row in timed if time is None]:
            raise refusal(untimed[0], "it has no time stamp, and the others are out of order")
        timed.sort(key=lambda entry: entry[0] or 0)
    return Plan(step for _, step, _ in timed)


def find_steps(problem: Problem, text: str) -> list[WrittenStep]:
    """The steps that a model's reply offers, and where they stand. One cut short has an empty name.

    Doubtful words are passed over, so this suits gathering candidates, but not judging the text.
    """
    found = []
    try:
        rows = _rows(problem, text)
    except SeveralPlansError:
        return []
    for line, start, end, _ in _answer(rows):
        steps = [*line.steps, Step("")] if line.is_cut_short else line.steps
        found += [WrittenStep(step, start, end) for step in steps]
    return found


def _rows(problem: Problem, text: str) -> list[_LocatedLine]:
    """The lines that hold a step, or might."""
    names, rows = PlanVocabulary(problem), []
    block, under_way = 0, False
    for start, written in _lines(text, names):
        is_fence = written.count("```") == 1
        opens = is_fence and written.lstrip().startswith("```") and not block % 2
        if opens:
            block, under_way = block + 1, False
        line = read_line(written.replace("```", "") if "(" in written else written, names, under_way)
        if line.steps or line.doubt or line.guess or line.is_cut_short:
            rows.append(_LocatedLine(line, start, start + len(written), block))
        under_way = under_way or bool(line.steps or line.guess)
        if is_fence and not opens:
            block += 1
    # Among steps in parentheses, a bare line that is no proper step may be a heading.
    bracketed = any(row.line.is_bracketed for row in rows)
    for line, *_ in rows:
        if not line.guess:
            continue
        name, args = line.guess
        is_misspelt = names.are_objects(args) and names.resembles_action(name)
        if is_misspelt or not bracketed:
            line.steps, line.times, line.doubt = [line.guess], [None], None
        elif names.are_objects(args) and not line.doubt:
            line.doubt = UnreadWords(objects=frozenset(map(str.lower, args)), is_prose=True)
    return rows


def _answer(rows: list[_LocatedLine]) -> list[_LocatedLine]:
    """The last fenced plan if there is one, and else everything."""
    fenced = [row.block for row in rows if row.block % 2 and (row.line.steps or row.line.is_cut_short)]
    return [row for row in rows if row.block == fenced[-1]] if fenced else rows


def _restart(text: str, rows: list[_LocatedLine]) -> _LocatedLine | None:
    """A line that opens a new paragraph with a step that an earlier one has at the same time."""
    seen: set[tuple[float | None, Step]] = set()
    for previous, row in pairwise(rows):
        if previous.line.times and previous.line.times[0] is not None:
            seen.add((previous.line.times[0], previous.line.steps[0]))
        is_repeat = seen and row.line.steps and (row.line.times[0], row.line.steps[0]) in seen
        if is_repeat and text[previous.end : row.start]:
            return row
    return None


def _stray(text: str, rows: list[_LocatedLine], answer: list[_LocatedLine]) -> _LocatedLine | None:
    """A line outside the answer that neither says the answer again nor is called a draft."""
    if len(answer) == len(rows):
        return None
    steps = [step for row in answer for step in row.line.steps]
    before = [row for row in rows if row.block < answer[0].block]
    after = [row for row in rows if row.block > answer[0].block]
    if before and _SUPERSEDES.search(text, before[-1].start, answer[0].start):
        before = []
    for part in (before, after):
        restates = [step for row in part for step in row.line.steps] == steps
        for row in part:
            doubt = row.line.doubt
            explains = doubt and doubt.describes(steps) and (part is before or doubt.is_remark)
            if row.line.is_cut_short or (row.line.steps and not restates) or (doubt and not explains):
                return row
    return None


def _is_doubtful(rows: list[_LocatedLine], index: int) -> bool:
    """Words may announce the step after them, or explain the one before."""
    line = rows[index].line
    if not line.doubt or line.steps:
        return bool(line.doubt)
    following = rows[index + 1].line if index + 1 < len(rows) else PlanLine()
    announces = line.doubt.describes(following.steps) and not (line.is_numbered and following.is_numbered)
    explains = index > 0 and line.doubt.is_remark and line.doubt.describes(rows[index - 1].line.steps)
    return not announces and not explains


def _lines(text: str, names: PlanVocabulary) -> Iterator[tuple[int, str]]:
    """The lines outside any reasoning or log, with their offsets. A wrapped step counts as one line."""
    answer = last_plan(_REASONING.sub(lambda match: "\n".rjust(len(match[0])), text), names)
    answer = _WRAPPED.sub(lambda match: match[0].replace("\n", " ").replace("\r", " "), answer)
    answer = re.sub(r"\((?=\s*+\()", " ", answer)  # A plan may itself be a list in parentheses.
    start = 0
    for line in answer.splitlines(keepends=True):
        yield start, line
        start += len(line)
