"""Reads one line of a plan: its steps, their times, and whatever else on it might be a step."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field

from nsplan.pddl.model.actions import Step
from nsplan.pddl.plans.plan_prose import CONNECTIVE, PlanVocabulary, UnreadWords

# Invisible marks go, and the wide punctuation of East Asian keyboards becomes plain.
_PLAIN = str.maketrans("\uff08\uff09\uff0c\uff1a", "(),:", "\ufeff\u200b\u200c\u200d\u200e\u200f\u2060\u00ad")
_NAME = r"\w[\w\-.+@/'$%&~^!]*+"
_COMMENT = re.compile(r";|(?<!\w)//|(?:^|\s)#(?!#|\s*+(?:step\b|\d))", re.I)
_MARKER = re.compile(
    r"(?P<bullet>(?:\[[x ]\]|[\s>*•+#|_`\-\u2013\u2014\[\"'“])*+)"
    r"(?P<number>(?:step\s*+|action\s*+)?#?\d[\d.]*+(?:\s*+[:)\]|]|\s|(?<=\.))|\(\d++\)|[a-z][.)]\s)?"
    rf"(?:[\s*`\"':|,\-\u2013\u2014]|(?P<connective>{CONNECTIVE})(?=[\s,:]))*+",
    re.I,
)
_LABEL = re.compile(r"[^():]{1,200}+:[\s*`\[\"']*+(?=\()")
_BRACKETED = re.compile(r"\(\s*+(?P<name>[^\s(),]++)(?P<args>[^()]*+)\)")
_PLAIN_STEP = re.compile(r"\(([\w-]++)([\w -]*+)\)\s*+")
_ORDINAL = re.compile(r"step|action|[.:)|]\s*+$", re.I)
_CALL = re.compile(rf"(?P<name>{_NAME})\((?P<args>[^()]*+)\)")
_SEPARATOR = re.compile(
    rf"(?:[\s,.*`\"'“”→>|\-]|{CONNECTIVE}(?=[\s,])|\[[\d.]++\]|\d[\d.]*+(?:[:)]|(?<=\.)))*+", re.I
)
_TIME = re.compile(r"(?:^|(?<=[\s\]]))(\d++(?:\.\d++)?(?:e[-+]?\d++)?)\s*+:\s*+$", re.I)
_DURATION = re.compile(
    r"[\s*`]*+\[\s*+(?:d(?:uration)?\s*+[:=]?\s*+)?((?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?)\s*+s?\s*+(?:\]|$)",
    re.I,
)
# Start, step and duration as bare columns, which is how PlanSys2 prints them.
_COLUMNS = re.compile(r"\d[\d.]*+[\s:|]++\([^()]*+\)[\s|]++(\d++\.?\d*+(?:e[-+]?\d++)?)[\s|]*+", re.I)
_OTHER_NUMBER = re.compile(r"\s*+(?:\[|[(:]?\s*+\d[\d.]*+\s*+\)?$)")
_TRAILER = re.compile(r"[(\[:]|\s[-\u2013\u2014]\s")
_JOINER = re.compile(rf"{CONNECTIVE}|->|→|>|\|", re.I)
_REMARK = re.compile(r"\b(?:it|is|are|the|this|to|of|on|in|so|as|now|cost|done|optional)\b|^\W*+\d", re.I)
_TITLE = re.compile(r"^#|:\W*+$|\b(?:plan|solution|goal|problem|task)\b", re.I)


@dataclass
class PlanLine:
    """A `guess` is a line without parentheses that is either a faulty step or a sentence.

    `durations` is by the step's place on the line; one that cannot be read is NaN.
    `number` is what the line starts with, which may count the steps or give a time.
    """

    steps: list[Step] = field(default_factory=list)
    times: list[float | None] = field(default_factory=list)
    doubt: UnreadWords | None = None
    guess: Step | None = None
    is_bracketed: bool = False
    is_cut_short: bool = False
    is_numbered: bool = False
    durations: dict[int, float] = field(default_factory=dict)
    number: str = ""


def content(text: str) -> str:
    """The line without its comment."""
    text = text.translate(_PLAIN).strip()
    return "" if re.fullmatch(r"```\w*+", text) else _COMMENT.split(text, 1)[0].strip()


def read_line(text: str, names: PlanVocabulary, under_way: bool) -> PlanLine:
    if (plain := _PLAIN_STEP.fullmatch(text)) and names.is_action(plain[1]):
        return PlanLine([Step(plain[1], tuple(plain[2].split()))], [None], is_bracketed=True)
    line = _read(content(text), names, under_way)
    if (comment := _COMMENT.search(text)) and content(text):
        # People also put ';' between steps, where PDDL takes it to start a comment.
        after = _read(content(text[comment.end() :]), names, under_way=False)
        if after.steps != line.steps and any(names.is_action(step.name) for step in after.steps):
            line.doubt = UnreadWords()
    return line


def _read(text: str, names: PlanVocabulary, under_way: bool) -> PlanLine:
    marker = _MARKER.match(text)
    assert marker
    position, label = marker.end(), ""
    if marker["connective"] and names.is_action(marker["connective"]):
        position = marker.start("connective")
    if (labelled := _LABEL.match(text, position)) and (first := _BRACKETED.match(text, labelled.end())):
        is_addressed = under_way and names.are_objects(labelled[0].split(":")[:1])
        is_addressed = is_addressed or bool(re.match(r"(?:step|action)\b", labelled[0], re.I))
        if is_addressed or names.looks_like_step(first["name"], first["args"].split()):
            position, label = labelled.end(), labelled[0]
    line = PlanLine(is_numbered=bool(_ORDINAL.search(marker["number"] or "")), number=marker["number"] or "")
    rest = _take_bracketed(line, text, position, names)
    if rest.count("(") > rest.count(")") and (rest[0] == "(" or names.is_action(rest.split("(")[0])):
        line.is_cut_short = True
    elif line.steps:
        line.doubt = _beside(label, line, names) or _beside(rest, line, names)
        if rest.startswith("(") and not _REMARK.search(rest):
            line.doubt = UnreadWords()
    elif bare := _bare_steps(rest, names):
        line.steps, line.times = bare, [_time(text[:position])] * len(bare)
        if trailer := _TRAILER.search(rest):
            _take_duration(line, rest, trailer.start())
            line.doubt = _beside(rest[trailer.start() :], line, names)
    else:
        is_listed = bool(marker["number"] or marker["connective"] or marker["bullet"].strip(" #*"))
        in_plan = under_way or is_listed or names.are_objects(_words(rest, names)[1:])
        is_item = under_way and (line.is_numbered or bool(marker["connective"]))
        line.doubt = names.doubt(rest, in_plan, is_item)
        line.guess = _guess(rest, names, under_way or bool(marker["number"]))
        is_title = not under_way and not is_listed and _TITLE.search(text)
        if is_title and line.doubt and line.doubt.is_prose and not line.doubt.is_command:
            line.doubt = None
    return line


def _take_bracketed(line: PlanLine, text: str, position: int, names: PlanVocabulary) -> str:
    """Add the steps in parentheses that start at this position, and give what is left."""
    end, time = 0, None
    while match := _BRACKETED.match(text, position) or _CALL.match(text, position):
        name, args = match["name"], _words(match["args"], names)
        if not names.is_action(name):
            name = name.strip("\"`'*")
            if not name or (line.steps and not names.is_action(name) and not names.are_objects(args)):
                break
        if (stamp := _time(text[end:position])) is not None:
            time = stamp
        line.steps.append(Step(name, args))
        line.times.append(time)
        line.is_bracketed = True
        _take_duration(line, text, match.end())
        separator = _SEPARATOR.match(text, match.end())
        assert separator
        end, position = match.end(), separator.end()
    rest = text[position:]
    return text[end:] if line.steps and not rest.startswith("(") else rest


def _take_duration(line: PlanLine, text: str, position: int) -> None:
    """Give the last step the duration that stands at this position."""
    if duration := _DURATION.match(text, position):
        line.durations[len(line.steps) - 1] = float(duration[1])
    elif columns := _COLUMNS.fullmatch(text.lstrip("| ")):
        line.durations[0] = float(columns[1])
    elif _OTHER_NUMBER.match(text, position):
        line.durations[len(line.steps) - 1] = math.nan


def _time(before: str) -> float | None:
    """The time stamp that ends this text. `Step 2:` is a label, and may start again at 1."""
    stamp = _TIME.search(before)
    return float(stamp[1]) if stamp and not before[: stamp.start()].strip()[-1:].isalpha() else None


def _beside(text: str, line: PlanLine, names: PlanVocabulary) -> UnreadWords | None:
    doubt = names.doubt(text, in_plan=False)
    follows = re.search(r"\bthen\b", text, re.I)
    return None if doubt and doubt.describes(line.steps) and not follows else doubt


def _bare_words(text: str, names: PlanVocabulary) -> tuple[str, ...]:
    return _words(_TRAILER.split(text, 1)[0].rstrip(" .*`]|"), names)


def _bare_steps(text: str, names: PlanVocabulary) -> list[Step]:
    """The steps, if the text is nothing but actions with their objects."""
    rows: list[list[str]] = []
    for word in _bare_words(text, names):
        if rows and names.are_objects([word]):
            rows[-1].append(word)
        elif names.is_action(word):
            rows.append([word])
        elif not rows or not _JOINER.fullmatch(word):
            return []
    return [Step(name, tuple(args)) for name, *args in rows]


def _guess(text: str, names: PlanVocabulary, in_plan: bool) -> Step | None:
    if not (words := _bare_words(text, names)):
        return None
    step = Step(words[0], words[1:])
    if names.are_objects(step.args):
        return step
    if text.rstrip("*")[-1:] in ".:!?" or ": " in text or not re.fullmatch(_NAME, step.name):
        return None
    has_object = any(names.are_objects([arg]) for arg in step.args)
    is_step = names.is_action(step.name) or (in_plan and (has_object or names.resembles_action(step.name)))
    return step if is_step else None


def _words(text: str, names: PlanVocabulary) -> tuple[str, ...]:
    """Commas and quotes are punctuation, unless they belong to an object's name."""
    words: list[str] = []
    for part in text.split():
        if part.lower() in names.objects:
            words.append(part)
        else:
            words += filter(None, (piece.strip("\"`'*") for piece in part.split(",")))
    return tuple(words)
