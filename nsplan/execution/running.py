"""The closed loop in one call, from a problem or from words."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypedDict, Unpack

from nsplan.budget import Budget
from nsplan.domains import DomainFolder, DomainLike, folder_of, open_domain
from nsplan.errors import InputError
from nsplan.execution.belief import Belief
from nsplan.execution.episode import Episode, recording
from nsplan.execution.loop import Loop, Policy
from nsplan.execution.outcomes import acting_within
from nsplan.execution.senses import Senses
from nsplan.execution.world import World, prepare
from nsplan.files import PathLike
from nsplan.language.scenes import SceneLike
from nsplan.models import ModelLike
from nsplan.pddl import And, Plan, Problem, Step
from nsplan.pddl.constraints import Constraint
from nsplan.pddl.foreign import as_problem
from nsplan.pddl.validator import resolved
from nsplan.pipeline import Options
from nsplan.planners import Planner
from nsplan.planners.default import default_planner
from nsplan.solving import constrained


class Controls(TypedDict, total=False):
    """The further arguments of `execute` and `run`."""

    model: ModelLike | None
    """Reads words and pictures where the domain's phrases cannot."""
    constraints: Iterable[str | Constraint]
    """PDDL3 rules to keep beside the problem's own, such as `(always (not (at icu)))`."""
    planner: Planner | None
    retries: int
    """How often a failed step is tried again before it is planned around; 2 by default."""
    max_steps: int | None
    """By default 200, plus ten times the length of the first plan."""
    timeout: float | None
    """Seconds for the whole episode. A step that is under way is not interrupted."""
    plan_timeout: float | None
    """Seconds for each call to the planner; 60 by default."""
    veto: Callable[[Step], object] | None
    """Sees each step before it runs. If it returns True or a reason, the step is planned around."""
    log: PathLike | None
    """A JSON Lines file, to which the episode is appended as it happens."""


class RunOptions(Controls, Options, total=False):
    pass


def execute(
    problem: Problem,
    world: World,
    plan: str | Iterable[Step | str] | None = None,
    **controls: Unpack[Controls],
) -> Episode:
    """Reach the problem's goal in a world, starting from `plan` if that works there."""
    budget = Budget(controls.get("timeout"))
    problem = constrained(as_problem(problem), controls.pop("constraints", ()))
    steps = None if plan is None else resolved(problem, plan)
    return _close_the_loop(problem, folder_of(problem.domain), world, None, steps, controls, {}, budget)


def run(
    request: str,
    world: World,
    *,
    scene: SceneLike | None = None,
    domain: DomainLike | None = None,
    **options: Unpack[RunOptions],
) -> Episode:
    """Observe a world, understand a request, and carry it out. `domain` defaults to the world's own.

    `scene` says what the world does not report, such as which rooms are connected.
    """
    if not isinstance(request, str) or not request.strip():
        raise InputError("the request is a text that says what should be done")
    if "image" in options:
        raise InputError("pictures come from the world: return Observation(image=...) from observe()")
    if (domain := domain or getattr(world, "domain", None)) is None:
        raise InputError("name the domain, as in run(request, world, domain='blocksworld')")
    budget = Budget(options.get("timeout"))
    folder = open_domain(domain, options.pop("examples", ()), options.pop("phrases", None))
    reading: Options = {key: options.pop(key) for key in Options.__annotations__ if key in options}  # type: ignore[misc,assignment]
    return _close_the_loop(
        blank_problem(folder), folder, world, (request, scene), None, options, reading, budget
    )


def blank_problem(folder: DomainFolder) -> Problem:
    domain = folder.domain
    return Problem("task", domain, domain.constants, frozenset(), And(), constraints=domain.constraints)


def _close_the_loop(
    problem: Problem,
    folder: DomainFolder,
    world: World,
    words: tuple[str, SceneLike | None] | None,
    plan: Plan | None,
    controls: Controls,
    reading: Options,
    budget: Budget,
) -> Episode:
    policy, rules = _policy(controls), reading.pop("constraints", ())
    prepare(world, problem.domain)
    with recording(controls.get("log")) as record, acting_within(budget):
        senses = Senses(world, Belief(problem), folder, controls.get("model"), budget, record, reading)
        senses.look()
        goal = problem.goal if words is None else senses.goal(*words)
        if words is not None:
            record.note("goal", str(goal))
            # The rules may name objects that only the world or the words bring.
            simulator = senses.belief.simulator
            simulator.problem = constrained(simulator.problem, rules)
        Loop(senses, goal, policy).run(plan)
    return record.episode()


def _policy(controls: Controls) -> Policy:
    for name in controls.keys() - Controls.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    retries, max_steps = controls.get("retries", 2), controls.get("max_steps")
    for name, value in (("retries", retries), ("max_steps", max_steps or 0)):
        if not isinstance(value, int) or value < 0:
            raise InputError(f"{name} is a whole number from 0 up, not {value!r}")
    planner = controls.get("planner") or default_planner()
    return Policy(planner, retries, max_steps, controls.get("plan_timeout", 60), controls.get("veto"))
