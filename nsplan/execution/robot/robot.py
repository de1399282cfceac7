"""The one way in which a world is called."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import InputError, UnclearResultError
from nsplan.execution.robot.clock import SimulatedClock
from nsplan.execution.robot.outcomes import (
    FATAL_ERRORS,
    Outcome,
    Unconfirmed,
    as_outcome,
    is_bug,
    raise_if_stop,
)
from nsplan.execution.robot.tries import Tries, count_another_try, current_tries
from nsplan.execution.robot.waiting import acting_within, settled
from nsplan.execution.robot.world import Observation, World, as_observation
from nsplan.pddl import Atom, Domain, Problem, Step
from nsplan.pddl.model.actions import written_name
from nsplan.result import Check

logger = logging.getLogger("nsplan")


class NotStarted(OutOfTime):
    """The stop came just before the world was called."""


class Robot:
    """A world, and the abilities that it may have beyond `observe` and `step`."""

    def __init__(self, world: World) -> None:
        if isinstance(world, type) or not isinstance(world, World):
            raise InputError(f"a world is an object with observe() and step(step), not {world!r}")
        self._world = world

    def _ability(self, name: str) -> Any:
        return getattr(self._world, name, None)

    @cached_property
    def domain(self) -> Any:
        return self._ability("domain")

    @cached_property
    def problem(self) -> Problem | None:
        return found if isinstance(found := self._ability("problem"), Problem) else None

    @cached_property
    def actions(self) -> Iterable[str]:
        return self._ability("actions") or ()

    @cached_property
    def feasible(self) -> Check | None:
        return found if callable(found := self._ability("feasible")) else None

    @cached_property
    def clock(self) -> SimulatedClock | None:
        return found if isinstance(found := self._ability("clock"), SimulatedClock) else None

    def require_simulation(self, why: str) -> None:
        if self._ability("is_simulation") is not True:
            raise InputError(
                f"{why}, so its world must be a simulation. If this {type(self._world).__name__} moves "
                "nothing real, set its is_simulation to True"
            )

    def prepare(self, domain: Domain) -> None:
        if repeated := sorted({written_name(name) for name in domain.actions if written_name(name) != name}):
            raise InputError(
                f"the domain defines {', '.join(map(repr, repeated))} more than once, so a robot could not "
                "tell which is meant; give each action a name of its own"
            )
        if prepare := self._ability("prepare"):
            settled(prepare(domain))

    def observe(self) -> Observation:
        """With its one-shot iterables read."""
        seen = as_observation(self._world.observe())
        sensed = None if seen.sensed is None else tuple(seen.sensed)
        covers = None if seen.covers is None else _listed(seen.covers)
        unexplored, hidden = _listed(seen.unexplored), _listed(seen.hidden)
        seen = replace(seen, unexplored=unexplored, hidden=hidden, withdrawn=_listed(seen.withdrawn))
        now = self.clock.now if self.clock and seen.time is None else seen.time
        return replace(seen, sensed=sensed, covers=covers, time=now)

    @property
    def can_wait(self) -> bool:
        return bool(self._ability("wait") or self.clock)

    def wait(self, duration: float) -> None:
        """Have the world stand idle, if it has a way to."""
        if wait := self._ability("wait") or getattr(self.clock, "sleep", None):
            settled(wait(duration))

    def take(self, step: Step, budget: Budget, is_observed: bool, tries: Tries | None = None) -> Outcome:
        """Run a step. An exception in it is a failure of that step, unless code or a service is broken.

        A result that is not understood is an error, unless the step's effects will be observed.
        """
        run, token = self._world.step, current_tries.set(tries)
        try:
            with acting_within(budget):
                if budget.is_stoppable:
                    # A thread that waits to set the stop gets its turn before the check, not after.
                    time.sleep(0)
                if not budget.remaining:
                    raise NotStarted
                count_another_try()
                outcome = as_outcome(run(step))
        except UnclearResultError as error:
            raise UnclearResultError(f"{step}: {error}") from None
        except FATAL_ERRORS:
            raise
        except Exception as error:
            raise_if_stop(error)
            if is_bug(error):
                error.add_note(f"This came from the step {step}, which was not tried again.")
                raise
            logger.debug("%s raised", step, exc_info=True)
            return Outcome(False, f"{type(error).__name__}: {error}")
        finally:
            current_tries.reset(token)
        if isinstance(outcome, Unconfirmed) and not is_observed:
            raise UnclearResultError(
                f"cannot tell whether {step} worked: {outcome.message}, and its effects are not observed. "
                "Return True, False, (ok, message) or an nsplan.Outcome"
            )
        return outcome


def _listed(items: Iterable[Any]) -> tuple[Any, ...]:
    """One name or condition may be given alone."""
    return (items,) if isinstance(items, str | Atom) else tuple(items)
