"""What every planner, and the whole pipeline, returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

from nsplan.errors import Finding, InputError
from nsplan.events import Event, Usage
from nsplan.pddl import Atom, Formula, Plan, Problem, Step, Violation
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.syntax import counted
from nsplan.pddl.model.temporal import TimedPlan
from nsplan.views.graphs import sample_graph
from nsplan.views.rendering import image_address, render, title_of

if TYPE_CHECKING:
    from nsplan.analysis.schedules.scheduling import Schedule
    from nsplan.explaining.conflicts import Conflict
    from nsplan.explaining.purposes import Purpose
    from nsplan.language.formulation import Formulation

_FORMAT = 1
_MAX_GRAPHS = 6

Check = Callable[[Step, frozenset[Atom]], object]


class Status(StrEnum):
    """How planning ended. Finding no plan is a status, never an exception."""

    SOLVED = "solved"
    """A plan was found."""
    UNSOLVABLE = "unsolvable"
    """It was proved that the whole problem has no plan."""
    GAVE_UP = "gave-up"
    """The planner stopped with neither a plan nor a proof that there is none."""
    TIMEOUT = "timeout"
    """The time ran out."""
    OUT_OF_MEMORY = "out-of-memory"
    """The planner ran out of memory."""
    NOT_UNDERSTOOD = "not-understood"
    """The words gave no problem that could be trusted."""


@dataclass(frozen=True)
class Subgoal:
    """What one part of the plan adds to the parts before it, and who found that part."""

    goal: Formula
    plan: Plan
    planner: str
    seconds: float = 0.0


@dataclass(frozen=True)
class RefusedStep:
    """`causes` are the facts that a feasibility check blamed. If it named none, `state` has them all."""

    step: Step
    reason: str
    causes: tuple[Atom, ...] | None
    state: frozenset[Atom] | None = field(default=None, repr=False)

    def __str__(self) -> str:
        where = f" where {' '.join(map(str, self.causes))}" if self.causes else ""
        return f"{self.step}{where}: {self.reason}" if self.reason else f"{self.step}{where}"


@dataclass(frozen=True, repr=False)
class Result:
    """The answer of `plan`, `solve` or a planner: a status and, if solved, a plan.

    A step's origin is `search`, `reuse`, `fetch`, `width`, `lifted`, `stepwise`, `fast-downward`, `kairos`,
    `improve`, `preferences`, `mcts`, `bridge`, `direct` or `pattern`, or the class of a planner of your own.
    Beside the stages, `events` notes each `dead end`, `backtrack`, `fallback`, `retry`, `route`, `race` and
    `crash`, and what `improve` gained.

    A timed plan `is_optimal` if none is shorter but for the gaps between steps. If some steps would gain for
    ever, the plan takes them once and is not optimal.

    A reason in `unmet` says that no plan meets that part, or names what it was given up for, or says that
    nothing was proved. The reasons get five seconds in all, or one if only preferences are unmet.

    Attributes:
        status: How planning ended.
        plan: The steps. None unless `solved`.
        message: Why there is no plan, in English.
        origins: For each step, the name of the planner or method that produced it.
        subgoals: The parts in which the plan was found.
        problem: The problem that was solved, with every constraint.
        warnings: What looked wrong in the words or the PDDL.
        events: The stages of the work, with their time and tokens.
        formulation: What was understood, if the task came in words.
        conflict: The goals and rules that make an unsolvable task so.
        infeasible_steps: The steps that the `feasible` check refused on the way.
        refusals: Those refusals, each with its reason.
        is_optimal: Whether the planner proved that no plan is cheaper.
        unmet: Each goal that `best_effort` gave up and each violated preference, with the reason.
        usage: The model calls and tokens of the whole call, summed.
    """

    status: Status
    plan: Plan | None = None
    message: str = ""
    origins: tuple[str, ...] = ()
    subgoals: tuple[Subgoal, ...] = ()
    problem: Problem | None = None
    warnings: tuple[Finding, ...] = ()
    events: tuple[Event, ...] = ()
    formulation: Formulation | None = None
    conflict: Conflict | None = None
    infeasible_steps: tuple[Step, ...] = ()
    refusals: tuple[RefusedStep, ...] = ()
    is_optimal: bool = False
    unmet: Mapping[Formula | Violation, str] = field(default_factory=FrozenDict)
    usage: Usage = field(default=Usage(), compare=False, kw_only=True)
    _feasible: Check | None = field(default=None, compare=False)

    @property
    def solved(self) -> bool:
        """Whether a plan was found."""
        return self.status == Status.SOLVED

    @cached_property
    def schedule(self) -> Schedule | None:
        """When each step starts and ends, and a chart of that. None unless the plan is timed."""
        if self.problem is None or not isinstance(self.plan, TimedPlan):
            return None
        from nsplan.analysis.schedules.scheduling import timed_schedule

        return timed_schedule(self.problem, self.plan)

    def why(self, index: int) -> Purpose:
        """Explain what `plan[index]` is for, by its causal links to a goal or a rule.

        The answer's `chain` is a shortest run of links, `goals` and `rules` are all that the step serves, and
        `sentence` asked for the goal. Links pass through negative, quantified and derived conditions, and
        those of effects. Continuous effects have none, nor have steps that only keep an effect from firing.
        A numeric condition is linked to each earlier step that moved one of its numbers the right way, even
        if there was enough without it.

        Raises:
            InputError: If there is no plan, or no such step. Steps count from 0.
        """
        if self.problem is None or self.plan is None:
            raise InputError(f"there is no plan to explain in {self!r}")
        from nsplan.explaining.purposes import purpose
        from nsplan.explaining.wording import wording_of

        return purpose(self.problem, self.plan, index, wording_of(self.problem, self.formulation))

    def __getstate__(self) -> dict[str, Any]:
        # The cached schedule and the user's function are left out of copies and pickles.
        return {name: getattr(self, name) for name in self.__dataclass_fields__} | {"_feasible": None}

    def to_dict(self) -> dict[str, Any]:
        """Plain data, with a format version."""
        return {
            "format": _FORMAT,
            "status": str(self.status),
            "solved": self.solved,
            "message": self.message,
            "plan": None if self.plan is None else [str(step) for step in self.plan],
            "origins": list(self.origins),
            "subgoals": [
                {**vars(subgoal), "goal": str(subgoal.goal), "plan": [str(step) for step in subgoal.plan]}
                for subgoal in self.subgoals
            ],
            "problem": self.problem and str(self.problem),
            "warnings": [asdict(warning) for warning in self.warnings],
            "events": [asdict(event) for event in self.events],
            "usage": asdict(self.usage),
            "formulation": self.formulation and self.formulation.to_dict(),
            "timed_plan": str(self.plan) if isinstance(self.plan, TimedPlan) else None,
            "schedule": self.schedule and self.schedule.to_dict(),
            "conflict": self.conflict and self.conflict.to_dict(),
            "is_optimal": self.is_optimal,
            "unmet": {str(part): reason for part, reason in self.unmet.items()},
            "refusals": [{"step": str(refusal.step), "reason": refusal.reason} for refusal in self.refusals],
        }

    def to_json(self) -> str:
        """`to_dict` as JSON text."""
        import json

        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False)

    def _summary(self) -> str:
        detail = self.message if self.plan is None else counted(len(self.plan), "step")
        if isinstance(self.plan, TimedPlan):
            detail += f", makespan {self.plan.makespan:g}"
        detail += f", {len(self.unmet)} unmet" * bool(self.unmet)
        return f"{self.status}: {detail}" if detail else str(self.status)

    def __repr__(self) -> str:
        return f"<Result {self._summary()}>"

    def __str__(self) -> str:
        shown = self.formulation.warnings if self.formulation else ()
        warnings = [warning for warning in self.warnings if warning not in shown]
        parts = [self.formulation, *warnings, self._summary(), self.plan]
        parts += [f"unmet: {part}: {reason}" for part, reason in self.unmet.items()]
        return "\n".join(str(part) for part in parts if part)

    def _repr_html_(self) -> str:
        graphs = [event.links for event in self.events if event.links][:_MAX_GRAPHS]
        return render(
            "result.html",
            result=self,
            title=title_of(self),
            chart=image_address(self.schedule.gantt().encode()) if self.plan and self.schedule else "",
            graphs=[image_address(sample_graph(edges).encode()) for edges in graphs],
        )


def solved_by(origin: str, plan: Plan) -> Result:
    """A solved result, all of whose steps come from `origin`."""
    return Result(Status.SOLVED, plan, origins=(origin,) * len(plan))
