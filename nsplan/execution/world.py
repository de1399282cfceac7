"""What a world is, what it reports, and the one way in which it is called."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Protocol, runtime_checkable

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import InputError, Stop, UnclearResultError
from nsplan.execution.outcomes import (
    FATAL_ERRORS,
    Outcome,
    Unconfirmed,
    acting_within,
    as_outcome,
    raise_if_stop,
    settled,
)
from nsplan.pddl import Atom, Domain, Formula, Step

logger = logging.getLogger("nsplan")


@dataclass(frozen=True)
class Observation:
    """What can be seen now: `facts`, else `text` or an `image`. With none of them, outcomes are trusted.

    `facts` holds all that is true and can change; facts that no action changes may be left out.
    A number is given as `(= (battery r1) 40)`; one that is left out follows the actions' effects.
    """

    facts: Iterable[Atom | str] | None = None
    text: str | None = None
    image: Any = field(default=None, repr=False)
    _: KW_ONLY
    changes: Mapping[Atom, bool] | Mapping[str, bool] | None = None
    """In place of `facts`: those that became true or false since the last observation."""
    sensed: Iterable[str] | None = None
    """The predicates that `facts` covers, if not all. The others follow the actions' effects."""
    objects: Mapping[str, str] | None = None
    """The types of objects. That of a new object is otherwise inferred from its facts."""
    hidden: Iterable[str] = ()
    """Objects that are out of sight. What was believed of them is kept, unless it is contradicted."""
    unexplored: Iterable[Formula | str] = ()
    """Conditions under which more could be seen, such as `(open drawer)`."""
    goal: Formula | str | None = None
    """The user's goal from now on, in PDDL or in words."""
    frames: Iterable[Any] = field(default=(), repr=False)
    """Pictures taken since the last observation. They are kept in the episode, and are not read."""
    time: float | None = None
    """The world's clock, in the unit of the domain's durations. Otherwise steps take as long as planned."""


@runtime_checkable
class World(Protocol):
    """Something to act in. If it has `prepare(domain)`, that is called before anything moves.

    If it has `wait(duration)`, that is called where a timed plan leaves it idle.
    """

    def observe(self) -> Observation: ...

    def step(self, step: Step) -> Outcome: ...


def prepare(world: World, domain: Domain | None) -> None:
    if isinstance(world, type) or not isinstance(world, World):
        raise InputError(f"a world is an object with observe() and step(step), not {world!r}")
    if domain and hasattr(world, "prepare"):
        settled(world.prepare(domain))


def as_observation(seen: object) -> Observation:
    """An observation as it is; or one made from a text or a collection of facts."""
    seen = settled(seen)
    if isinstance(seen, Observation):
        return seen
    if isinstance(seen, str):
        return Observation(text=seen)
    if isinstance(seen, list | tuple | set | frozenset):
        return Observation(seen)
    raise InputError(
        f"observe() must return an nsplan.Observation, empty if need be, not {type(seen).__name__}"
    )


def wait(world: World, duration: float, budget: Budget) -> bool:
    """Have the world stand idle, and say whether it has a way to."""
    if not hasattr(world, "wait"):
        return False
    with acting_within(budget):
        settled(world.wait(duration))
    return True


def take_within(
    world: World, step: Step, budget: Budget, is_observed: bool, seconds: float | None
) -> Outcome:
    """Run a step, and stop the episode if it hangs: nobody knows whether the robot still moves."""
    if seconds is None:
        return take(world, step, budget, is_observed)
    from nsplan.execution.waiting import in_thread, result_of

    share = budget.share(seconds, record=False)
    try:
        outcome: Outcome = result_of(in_thread(lambda: take(world, step, share, is_observed)), share)
    except OutOfTime:
        budget.check()
        raise Stop(f"{step} did not end within {seconds:g} s") from None
    finally:
        share.cancel()
    return outcome


def take(world: World, step: Step, budget: Budget | None = None, is_observed: bool = False) -> Outcome:
    """Run a step. An exception in the world is a failure of that step, unless a service is broken.

    A result that is not understood is an error, unless the step's effects will be observed.
    """
    try:
        with acting_within(budget or Budget()):
            outcome = as_outcome(world.step(step))
    except UnclearResultError as error:
        raise UnclearResultError(f"{step}: {error}") from None
    except FATAL_ERRORS:
        raise
    except Exception as error:
        raise_if_stop(error)
        logger.debug("%s raised", step, exc_info=True)
        return Outcome(False, f"{type(error).__name__}: {error}")
    if isinstance(outcome, Unconfirmed) and not is_observed:
        raise UnclearResultError(
            f"cannot tell whether {step} worked: {outcome.message}, and its effects are not observed. "
            "Return True, False, (ok, message) or an nsplan.Outcome"
        )
    return outcome
