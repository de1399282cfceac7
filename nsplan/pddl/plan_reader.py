"""Reads plans as planners, people and models write them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from nsplan.errors import InputError
from nsplan.files import MAX_FILE_BYTES
from nsplan.pddl.foreign import as_step, package_of
from nsplan.pddl.values import Plan, Problem, Step

_NAME = r"\w[\w\-.+@/'$%&~^!]*+"
_COMMENT = re.compile(r";|//|(?:^|\s)#(?!#)")
_MARKER = re.compile(
    r"[\s>*•+#|_`\-\u2013\[\"'“]*+"
    r"(?P<number>(?:step\s*+|action\s*+)?\d[\d.]*+(?:\s*+[:)\]|]|\s|(?<=\.))|\(\d++\))?[\s*`\"':|]*+",
    re.I,
)
_LABEL = re.compile(r"[^():]{1,200}+:[\s*`\[\"']*+(?=\()")
_BRACKETED = re.compile(rf"\(\s*+(?P<name>{_NAME})(?P<args>[^()]*+)\)")
_CALL = re.compile(rf"(?P<name>{_NAME})\((?P<args>[^()]*+)\)")
_SEPARATOR = re.compile(r"(?:[\s,*`\"'“”→>\-]|then\b|and\b|\d++[.:)])*+")
_WRAPPED = re.compile(r"\([\w\-\s]++\)")
_TRAILER = re.compile(r"[(\[:]|\s[-\u2013\u2014]\s")


class UnreadablePlanError(InputError):
    """A text that was meant as a plan, but has no step or one that is cut short."""


class WrittenStep(NamedTuple):
    """A step, and the span of the text's line that holds it."""

    step: Step
    start: int
    end: int


def as_plan(problem: Problem, plan: str | Iterable[Step | str]) -> Plan:
    """A plan from its text, its lines or its steps."""
    if isinstance(plan, str):
        return parse_plan(problem, plan)
    if package_of(plan) == "unified_planning" and hasattr(plan, "actions"):
        return Plan(map(as_step, plan.actions))
    if not isinstance(plan, Iterable):
        raise InputError(f"expected a plan, found {plan!r}; pass `result.plan`, if `result.solved`")
    steps: list[Step] = []
    for item in plan:
        if isinstance(item, Step):
            steps.append(item)
        elif isinstance(item, str):
            steps += parse_plan(problem, item)
        else:
            raise InputError(f"expected a step such as '(stack a b)', found {item!r}")
    return Plan(steps)


def parse_plan(problem: Problem, text: str, file: str = "<plan>") -> Plan:
    """The steps in a text. A misspelt step is kept, for the validator to report; prose is passed over."""
    if not isinstance(text, str):
        raise InputError(f"expected the plan's text, found {type(text).__name__}")
    if "\0" in text:
        raise InputError(f"{file} is binary, not a plan")
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{file} is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    if re.search(r"^[\ufeff \t]*+\(\s*+define\s*+\(", text, re.I | re.M):
        raise InputError(f"{file} holds a PDDL definition, not a plan; are the files swapped?")
    steps = []
    for written in find_steps(problem, text):
        if not written.step.name:
            line = len(text[: written.start + 1].splitlines())
            found = text[written.start : written.end].strip()[:60]
            raise UnreadablePlanError(
                f"{file}:{line}: cannot read {found!r}: a ')' is missing, or the plan is truncated"
            )
        steps.append(written.step)
    if not steps and any(_content(line) for line in text.removeprefix("\ufeff").splitlines()):
        raise UnreadablePlanError(f"{file} holds no step; write one a line, as (action argument …)")
    return Plan(steps)


def find_steps(problem: Problem, text: str) -> list[WrittenStep]:
    """The steps and where they stand. One that is cut short has an empty name."""
    blocks: list[list[WrittenStep]] = [[]]
    guesses: set[WrittenStep] = set()
    for start, line in _lines(text):
        if line.lstrip().startswith("```") and line.count("```") == 1:
            blocks.append([])
            continue
        steps, guessed = _steps_on(line, problem, under_way=bool(blocks[-1]))
        found = [WrittenStep(step, start, start + len(line)) for step in steps]
        blocks[-1] += found
        guesses.update(found if guessed else ())
    # Where there are fences, the last fenced plan is the answer and the rest is reasoning or a draft.
    fenced = [block for block in blocks[1::2] if block]
    found = fenced[-1] if fenced else [step for block in blocks for step in block]
    # Among steps in parentheses, a bare line that is no proper step is a heading.
    if guesses and any("(" in text[step.start : step.end] for step in found if step not in guesses):
        return [step for step in found if step not in guesses]
    return found


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines after any reasoning, with their offsets. A step that is wrapped counts as one line."""
    thought = text.rfind("</think>")
    start = thought + len("</think>") if thought >= 0 else int(text.startswith("\ufeff"))
    answer = text[start:].partition("<think>")[0]
    answer = _WRAPPED.sub(lambda match: match[0].replace("\n", " ").replace("\r", " "), answer)
    answer = re.sub(r"\((?=\s*+\()", " ", answer)  # A plan may itself be a list in parentheses.
    for line in answer.splitlines(keepends=True):
        yield start, line
        start += len(line)


def _content(line: str) -> str:
    return "" if line.lstrip().startswith("```") and "(" not in line else _COMMENT.split(line, 1)[0].strip()


def _steps_on(line: str, problem: Problem, under_way: bool) -> tuple[list[Step], bool]:
    """The line's steps, and whether they are only a guess at a misspelt step without parentheses."""
    line, actions = _content(line), problem.domain.action_spellings
    marker = _MARKER.match(line)
    assert marker
    position = marker.end()
    if label := _LABEL.match(line, position):
        following = _BRACKETED.match(line, label.end())
        position = label.end() if following and following["name"].lower() in actions else position
    steps: list[Step] = []
    while match := _BRACKETED.match(line, position) or _CALL.match(line, position):
        if (
            steps
            and match["name"].lower() not in actions
            and not _are_objects(_words(match["args"]), problem)
        ):
            break  # A remark in parentheses.
        steps.append(Step(match["name"], _words(match["args"])))
        separator = _SEPARATOR.match(line, match.end())
        assert separator
        position = separator.end()
    rest = line[position:]
    if rest.count("(") > rest.count(")") and (rest[0] == "(" or rest.split("(")[0].lower() in actions):
        return [*steps, Step("")], False
    if steps or not (words := _words(_TRAILER.split(rest, 1)[0].rstrip(" .*`]|"))):
        return steps, False
    # Without parentheses, only what the words are tells a step from a sentence.
    step = Step(words[0], words[1:])
    if _are_objects(step.args, problem) or (step.name.lower() in actions and not step.args):
        return [step], step.name.lower() not in actions and not _resembles(step.name, actions)
    if rest.rstrip("*")[-1:] in ".:!?" or ": " in rest or not re.fullmatch(_NAME, step.name):
        return [], False
    is_step = step.name.lower() in actions or (
        (under_way or bool(marker["number"]))
        and (any(arg.lower() in problem.spellings for arg in step.args) or _resembles(step.name, actions))
    )
    return [step] if is_step else [], True


def _resembles(name: str, actions: Iterable[str]) -> bool:
    from difflib import get_close_matches

    return bool(get_close_matches(name[:80].lower(), islice(actions, 200), n=1, cutoff=0.7))


def _words(text: str) -> tuple[str, ...]:
    return tuple(word for part in text.replace(",", " ").split() if (word := part.strip("\"`'*")))


def _are_objects(words: tuple[str, ...], problem: Problem) -> bool:
    return bool(words) and all(word.lower() in problem.spellings for word in words)
