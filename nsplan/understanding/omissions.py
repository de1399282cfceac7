"""Asks a capable model about what its reading leaves out, and has it mend what matters."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from nsplan.errors import Finding
from nsplan.language.accounts import qualified_sentence, side_mentions, unchecked_sentence, unplaced_numbers
from nsplan.language.formulation import Formulation
from nsplan.language.formulator import NO_MATTER, Formulator
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.understanding.trials import Trials

_MAX_ITEMS = 30
_THE_REST = "the rest of the request"


def accounted_for(
    reading: Formulation, formulator: Formulator, trials: Trials, may_repair: bool = True
) -> Formulation:
    """The reading, a mended one, or the reading with its doubts. With nothing left out, no model is asked."""
    if not (reading.problem and reading.is_sound and reading.is_by_model and formulator.reads_whole):
        return reading
    task, problem = formulator.task, reading.problem
    numbers = unplaced_numbers(task, reading)
    # Most requests name a starting point, so it is asked about only if the robot has a choice of ways.
    aside = side_mentions(task, reading)
    aside = {name: aside[name] for name, _ in trials.avoidable(problem, aside)} if aside else {}
    unchecked = unchecked_sentence(task, reading)
    rest = {_THE_REST: text} if (text := unchecked or qualified_sentence(task, reading)) else {}
    every = {**rest, **numbers, **reading.unplaced, **aside}
    if not (items := dict(islice(every.items(), _MAX_ITEMS))):
        return reading

    parts = formulator.left_out(reading, list(items))
    if dropped := [
        f'"{items[item]}" asks for more than the reading holds ({item}: {part})'
        for item, part in parts.items()
        if part not in ("", NO_MATTER)
    ]:
        again = formulator.reconsider(reading, "\n".join(dropped)) if may_repair else None
        return (
            accounted_for(again, formulator, trials, may_repair=False)
            if again
            else _doubted(reading, dropped)
        )
    unplaced = {name: text for name, text in reading.unplaced.items() if parts.get(name) != NO_MATTER}
    reading = replace(reading, unplaced=FrozenDict(unplaced))
    if reading.qualifications:
        return reading

    # With no answer, words that cannot be checked may be the rule that the reading lacks.
    silent = [item for item, part in parts.items() if not part]
    suspects = {name: aside[name] for name in silent if name in aside}
    if unchecked and _THE_REST in silent:
        suspects |= {name: unchecked for name, _ in islice(trials.avoidable(problem), 1)}
    reading = replace(reading, unplaced=FrozenDict({**suspects, **reading.unplaced}))
    if task.domain.numeric_fluents or task.domain.durative_actions:
        lost = (
            f'"{numbers[item]}" has {item}, which the reading leaves out'
            for item in silent
            if item in numbers
        )
        return _doubted(reading, lost)
    return reading


def _doubted(reading: Formulation, reasons: Iterable[str]) -> Formulation:
    doubts = (Finding("warning", reason, kind="unused-words") for reason in reasons)
    return replace(reading, warnings=(*reading.warnings, *doubts))
