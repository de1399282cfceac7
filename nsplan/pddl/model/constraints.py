"""The rules: PDDL3's, and a limit on steps. The rest of nsplan reads each kind's row in `MEANINGS`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from nsplan.errors import InputError
from nsplan.pddl.model.formulas import (
    TRUE,
    And,
    Formula,
    Not,
    Parameter,
    bind,
    number_text,
    objects_in,
    parameters_text,
)
from nsplan.pddl.model.step_patterns import StepPattern

# Times that differ by less than this are the same.
_INSTANT = 1e-9


class RuleKind(StrEnum):
    ALWAYS = "always"
    SOMETIME = "sometime"
    AT_MOST_ONCE = "at-most-once"
    SOMETIME_BEFORE = "sometime-before"
    SOMETIME_AFTER = "sometime-after"
    AT_END = "at end"
    WITHIN = "within"
    ALWAYS_WITHIN = "always-within"
    HOLD_DURING = "hold-during"
    HOLD_AFTER = "hold-after"
    AT_MOST_STEPS = "at-most-steps"

    __repr__ = str.__repr__


@dataclass(frozen=True)
class Constraint:
    """A PDDL3 rule on the way to the goal, such as `(always φ)`.

    Attributes:
        kind: `always`, `sometime`, `at-most-once`, `sometime-before`, `sometime-after`, `at end`,
            `within`, `always-within`, `hold-during` or `hold-after`; or nsplan's own `at-most-steps`.
        conditions: The one or two conditions that the kind takes. `at-most-steps` has none.
        times: The times that it takes, if any.
        variables: The rule holds for every value of these.
        steps: The patterns of the steps that `at-most-steps` counts.
        limit: How many such steps it allows.
    """

    kind: str
    conditions: tuple[Formula, ...]
    times: tuple[float, ...] = ()
    variables: tuple[Parameter, ...] = ()
    steps: tuple[StepPattern, ...] = ()
    limit: int = 0

    def __post_init__(self) -> None:
        if self.kind not in MEANINGS:
            raise InputError(f"a constraint's kind is one of {', '.join(MEANINGS)}; not {self.kind!r}")

    @property
    def meaning(self) -> Meaning:
        return MEANINGS[self.kind]

    @property
    def objects(self) -> frozenset[str]:
        """The objects that it names, in conditions or in steps."""
        return frozenset(objects_in(And(self.conditions))).union(*(step.objects for step in self.steps))

    @property
    def is_standing(self) -> bool:
        """Whether it asks the same whatever has happened: an `always`, or a ban on steps."""
        return self.meaning.is_invariant or (self.meaning.counts_steps and not self.limit)

    def bind(self, binding: Mapping[str, str]) -> Constraint:
        """With these variables, or objects, replaced."""
        conditions = tuple(bind(condition, binding) for condition in self.conditions)
        variables = tuple(variable for variable in self.variables if variable.name not in binding)
        steps = tuple(step.bind(binding) for step in self.steps)
        return replace(self, conditions=conditions, variables=variables, steps=steps)

    def shifted(self, delay: float) -> Constraint:
        """With its points in time moved. The time of a response is a span, and stays."""
        times = self.times if self.meaning.is_response else tuple(max(t + delay, 0) for t in self.times)
        return Constraint(self.kind, self.conditions, times, self.variables, self.steps, self.limit)

    def _parts(self) -> Iterator[str]:
        yield self.kind
        yield from map(number_text, self.times)
        yield from map(str, self.conditions)
        if self.meaning.counts_steps:
            yield from map(str, (self.limit, *self.steps))

    def __str__(self) -> str:
        text = f"({' '.join(self._parts())})"
        return f"(forall ({parameters_text(self.variables)}) {text})" if self.variables else text

    def __repr__(self) -> str:
        return f"<Constraint {self}>"


class _UnderWay(Constraint):
    """An at-most-once whose one stretch has begun."""


class _FalseBeforeWindow(Constraint):
    """A hold-during or hold-after that has yet to begin, and whose condition is false."""


class _Exceeded(Constraint):
    """An at-most-steps that has had a step too many."""


Holds = Callable[[Formula], bool]
# Whether a state keeps a rule, and what the rule asks of the states after it.
Progress = tuple[bool, tuple[Constraint, ...]]


def _always(rule: Constraint, holds: Holds, now: float) -> Progress:
    return holds(rule.conditions[0]), (rule,)


def _eventually(rule: Constraint, holds: Holds, now: float) -> Progress:
    if rule.times and now > rule.times[0] + _INSTANT:
        return False, ()
    return True, () if holds(rule.conditions[0]) else (rule,)


def _at_most_once(rule: Constraint, holds: Holds, now: float) -> Progress:
    if holds(rule.conditions[0]):
        return True, (_UnderWay(rule.kind, rule.conditions),)
    if isinstance(rule, _UnderWay):
        return True, (Constraint(RuleKind.ALWAYS, (Not(rule.conditions[0]),)),)
    return True, (rule,)


def _precedence(rule: Constraint, holds: Holds, now: float) -> Progress:
    later, earlier = rule.conditions
    if holds(later):
        return False, (rule,)
    return True, () if holds(earlier) else (rule,)


def _response(rule: Constraint, holds: Holds, now: float) -> Progress:
    trigger, response = rule.conditions
    if not holds(trigger) or holds(response):
        return True, (rule,)
    if rule.times:
        return True, (rule, Constraint(RuleKind.WITHIN, (response,), (now + rule.times[0],)))
    return True, (rule, Constraint(RuleKind.SOMETIME, (response,)))


def _at_end(rule: Constraint, holds: Holds, now: float) -> Progress:
    return True, (rule,)


def _in_window(rule: Constraint, holds: Holds, now: float) -> Progress:
    opens, closes, *_ = (*rule.times, math.inf)
    opened_false = isinstance(rule, _FalseBeforeWindow) and now > opens + _INSTANT
    if now >= closes - _INSTANT:
        return not opened_false, ()
    is_true, is_early = holds(rule.conditions[0]), now < opens - _INSTANT
    form = _FalseBeforeWindow if is_early and not is_true else Constraint
    return not opened_false and (is_true or is_early), (form(rule.kind, rule.conditions, rule.times),)


def _within_limit(rule: Constraint, holds: Holds, now: float) -> Progress:
    return not isinstance(rule, _Exceeded), (rule,)


def after_counted_step(rest: Constraint) -> Constraint:
    """What is left of an at-most-steps once one of its steps has started."""
    if not rest.meaning.counts_steps:
        return rest  # A soft one that is lost already.
    return replace(rest, limit=rest.limit - 1) if rest.limit else _Exceeded(rest.kind, (), steps=rest.steps)


class Meaning(NamedTuple):
    """What a kind of rule asks. Below, A is its first condition and B its last, which may be the same."""

    english: str
    """A format, whose slots take the conditions and then the times; or the steps and then the limit."""
    progress: Callable[[Constraint, Holds, float], Progress]
    conditions: int = 1
    times: int = 0
    forbids: Callable[[Formula, Formula], tuple[Formula, Formula]] | None = None
    """From A and "B has held": what no step may make true, and in which states."""
    untimed: RuleKind | None = None
    """The kind that a rule with times implies once those are dropped."""
    is_kept: bool = False
    """B holds in every state, or in every state of a window."""
    is_awaited: bool = False
    """B holds in some state."""
    is_response: bool = False
    """B is awaited each time that A holds."""
    is_precedence: bool = False
    """B is needed only if A comes to hold, and before that."""
    is_final: bool = False
    """B holds in the last state."""
    counts_steps: bool = False
    """It limits the steps that match its patterns, and has no conditions."""

    @property
    def has_window(self) -> bool:
        return self.is_kept and self.times > 0

    @property
    def is_invariant(self) -> bool:
        """Whether it asks the same of every state, and so needs no memory and never runs out."""
        return self.is_kept and not self.times

    @property
    def has_deadline(self) -> bool:
        return self.times > 0 and not self.is_kept

    @property
    def is_owed(self) -> bool:
        """Whether it asks that something be brought about, as a goal does, and forbids nothing."""
        return self.is_awaited or self.is_final

    @property
    def is_owed_at_end(self) -> bool:
        """Whether all that it asks can be left for a later plan to do."""
        return not self.times and (self.is_awaited or self.is_response or self.is_final)


MEANINGS: Mapping[str, Meaning] = {
    RuleKind.ALWAYS: Meaning("always, {0}", _always, forbids=lambda a, seen: (Not(a), TRUE), is_kept=True),
    RuleKind.SOMETIME: Meaning("at some point, {0}", _eventually, is_awaited=True),
    RuleKind.AT_MOST_ONCE: Meaning(
        "at most once, {0}", _at_most_once, forbids=lambda a, seen: (a, And((seen, Not(a))))
    ),
    RuleKind.SOMETIME_BEFORE: Meaning(
        "{0} only after {1}", _precedence, 2, forbids=lambda a, seen: (a, Not(seen)), is_precedence=True
    ),
    RuleKind.SOMETIME_AFTER: Meaning("once {0}, then later {1}", _response, 2, is_response=True),
    RuleKind.AT_END: Meaning("at the end, {0}", _at_end, is_final=True),
    RuleKind.WITHIN: Meaning(
        "by time {1}, {0}", _eventually, 1, 1, untimed=RuleKind.SOMETIME, is_awaited=True
    ),
    RuleKind.ALWAYS_WITHIN: Meaning(
        "once {0}, then within {2}, {1}", _response, 2, 1, untimed=RuleKind.SOMETIME_AFTER, is_response=True
    ),
    RuleKind.HOLD_DURING: Meaning("from time {1} to {2}, {0}", _in_window, 1, 2, is_kept=True),
    RuleKind.HOLD_AFTER: Meaning("after time {1}, {0}", _in_window, 1, 1, is_kept=True),
    RuleKind.AT_MOST_STEPS: Meaning("at most {1}, {0}", _within_limit, 0, counts_steps=True),
}


def using_at_most(limit: int, name: str) -> Constraint:
    """The rule that no more steps than this have the object among their arguments."""
    return Constraint(RuleKind.AT_MOST_STEPS, (), steps=(StepPattern(None, (name,)),), limit=limit)


def is_unfinished(rest: Constraint, holds: Holds) -> bool:
    """Whether what is left of a rule would be broken if the run ended now."""
    if rest.meaning.is_final:
        return not holds(rest.conditions[0])
    return rest.meaning.is_awaited or isinstance(rest, _FalseBeforeWindow)


def expiry(rest: Constraint) -> float | None:
    """The time after which what is left of a rule is broken, if nothing changes."""
    is_running_out = (rest.meaning.is_awaited and rest.times) or isinstance(rest, _FalseBeforeWindow)
    return rest.times[0] if is_running_out else None
