"""A world made of the user's own functions, one for each action."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping

from nsplan.errors import InputError
from nsplan.execution.robot.clock import SimulatedClock
from nsplan.execution.robot.outcomes import Outcome, as_outcome
from nsplan.execution.robot.world import Observation, as_observation
from nsplan.pddl import Domain, Step
from nsplan.pddl.model.names import Names

Skill = Callable[..., object]


class Skills:
    """Calls a function with each step's arguments. It has failed if it returns False or raises.

    `skills` maps actions to functions, or is an object whose methods are named after the actions (`pick_up`
    for `pick-up`). `observe` returns an `Observation`, a list of facts or a text. `is_simulation` says that
    the skills move nothing real, as does an attribute of that name on the object; `clock` likewise.
    The object's `feasible` method is asked about each step.
    A function with the further keyword-only parameter `duration` is given the step's planned one.
    """

    def __init__(
        self,
        skills: Mapping[str, Skill] | object,
        observe: Callable[[], object] | None = None,
        *,
        is_simulation: bool = False,
        clock: SimulatedClock | None = None,
    ) -> None:
        self._source = skills
        self.is_simulation = is_simulation or getattr(skills, "is_simulation", False)
        self.clock = clock or getattr(skills, "clock", None)
        self.feasible = getattr(skills, "feasible", None)
        self._timed: set[str] = set()
        self._attributes: dict[str, str | None] = {}
        self._observe = observe or getattr(skills, "observe", None)

    @property
    def actions(self) -> list[str]:
        """The skills' names, for planning without a domain."""
        return list(self._source) if isinstance(self._source, Mapping) else []

    def prepare(self, domain: Domain) -> None:
        """Check that each action has a function that takes its arguments, and report all that do not."""
        names = Names("action", domain.actions)
        known = set(map(_key, domain.actions))
        faults = [names.unknown(name) for name in self.actions if _key(name) not in known]
        for name, action in domain.actions.items():
            form = Step(name, tuple(parameter.name for parameter in action.parameters))
            if not callable(skill := self._find(name)):
                faults.append(f"{form} has no function")
            else:
                try:
                    timing = inspect.signature(skill).parameters.get("duration")
                    if timing and timing.kind is timing.KEYWORD_ONLY and name in domain.durative_actions:
                        self._timed.add(name)
                    inspect.signature(skill).bind(*form.args, **self._keywords(form))
                except TypeError as error:
                    faults.append(f"the function for {form} takes {inspect.signature(skill)}: {error}")
                except ValueError:  # Some built-ins have no signature.
                    pass
        if faults:
            raise InputError("\n".join(faults))

    def observe(self) -> Observation:
        return as_observation(self._observe()) if self._observe else Observation()

    def step(self, step: Step) -> Outcome:
        if (skill := self._find(step.name)) is None:
            return Outcome(False, f"'{step.name}' has no function", retry=False)
        return as_outcome(skill(*step.args, **self._keywords(step)))

    def _keywords(self, step: Step) -> dict[str, float | None]:
        return {"duration": step.duration} if step.name in self._timed else {}

    def _find(self, action: str) -> Skill | None:
        if isinstance(self._source, Mapping):
            return next((skill for name, skill in self._source.items() if _key(name) == _key(action)), None)
        # Kept, so that hardly any time passes between the last check of the stop and the call.
        if self._attributes.get(action) is None:
            self._attributes[action] = next((n for n in dir(self._source) if _key(n) == _key(action)), None)
        return getattr(self._source, name) if (name := self._attributes[action]) else None


def _key(name: str) -> str:
    return str(name).lower().replace("-", "_")
