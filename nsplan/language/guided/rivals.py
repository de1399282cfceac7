"""A reading is a function of a model's answers, so a close second answer gives a rival reading."""

from __future__ import annotations

from collections.abc import Callable

from nsplan.language.drafts import Ambiguity, Draft, Refusal
from nsplan.language.guided.cast import Kind, Role
from nsplan.language.guided.interview import Interview
from nsplan.language.guided.request import Impossible

_MAX_RIVALS = 3
# The odds from which a second answer counts: beside a first that makes sense, and in place of one that
# does not. Both were chosen on the development tasks of the benchmark.
_CLOSE, _POSSIBLE = 0.4, 0.1
# If such an answer is close, the first reading is in doubt even where the rival cannot be read.
_GRAVE = (Role.AVOID, Kind.CONDITION, Kind.LIMIT, Kind.CORRECTION)


def likely_readings(read: Callable[[Interview], Draft], interview: Interview) -> list[Draft]:
    """The likeliest first. A rival comes of reading again, with an unsure answer ruled out."""
    readings: list[tuple[float, Draft]] = []
    impossible, least, grave = None, _CLOSE, []
    try:
        readings.append((1.0, read(interview)))
    except Impossible as refusal:
        impossible, least = refusal, _POSSIBLE
    unsure = [choice for choice in interview.choices if 0 < choice.answer.probability < 1 / (1 + least)]
    for choice in sorted(unsure, key=lambda choice: choice.answer.probability)[:_MAX_RIVALS]:
        other, second = interview.without(choice)
        if (odds := second.probability / choice.answer.probability) < least:
            continue
        try:
            rival = read(other)
        except (Refusal, Ambiguity):
            rival = None
        if rival and all(finding.severity != "error" for finding in rival.findings):
            readings.append((odds, rival))
        elif second.option in _GRAVE and odds >= _CLOSE:
            grave.append(f'"{dict(choice.values)["text"]}" may ask for more than was read')
    if impossible and not readings:
        raise impossible
    readings.sort(key=lambda reading: -reading[0])
    best, draft = readings[0]
    for message in dict.fromkeys(grave):
        draft.warn("model-read", message)
    return [draft for odds, draft in readings if odds >= _CLOSE * min(best, 1)]
