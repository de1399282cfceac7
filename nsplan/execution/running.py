"""The closed loop in one call, from a problem or from words."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from typing import TypedDict, Unpack

from nsplan.budget import Budget
from nsplan.domains import DomainFolder, DomainLike, folder_of, open_domain
from nsplan.errors import InputError
from nsplan.events import Event
from nsplan.execution.belief import Belief
from nsplan.execution.confirming import Confirm, with_corrections
from nsplan.execution.episode import Episode, recording
from nsplan.execution.loop import Executive, ExecutiveSettings
from nsplan.execution.observer import Observer
from nsplan.execution.outcomes import acting_within, stoppable
from nsplan.execution.resuming import ResumeState
from nsplan.execution.tabu import TabuList
from nsplan.execution.world import World, prepare
from nsplan.files import PathLike
from nsplan.language.scenes import SceneLike
from nsplan.models import ModelLike
from nsplan.pddl import And, Atom, Plan, Problem, Step
from nsplan.pddl.constraints import Constraint
from nsplan.pddl.conversion import as_problem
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
    feasible: Callable[[Step, frozenset[Atom]], object] | None
    """Is asked about a plan's steps before anything moves, as in `solve`. By default, the world's own."""
    confirm: Callable[[str], object] | None
    """Gets the reading and the plan in English before anything moves; `input` will do."""
    log: PathLike | None
    """A JSON Lines file, to which the episode is appended as it happens."""
    stop: threading.Event | None
    """Once it is set, no further step starts, and a skill's coroutine or future is cancelled."""
    resume: Episode | None
    """An episode of the same task to go on from, with its clock, its bans and what its rules still ask."""
    step_timeout: float | None
    """Seconds after which a step counts as hung, which stops the episode. Steps then run in a thread."""
    agents: str | Iterable[str]
    """The types or objects that act at the same time, as in `schedule`. Steps then run in threads."""
    on_event: Callable[[Event], object] | None
    """Gets each event as it happens, and a `start` event before each step."""


class RunOptions(Controls, Options, total=False):
    pass


def execute(
    problem: Problem,
    world: World,
    plan: str | Iterable[Step | str] | None = None,
    **controls: Unpack[Controls],
) -> Episode:
    """Reach the problem's goal in a world, starting from `plan` if that works there."""
    budget = Budget(controls.get("timeout"), controls.get("stop"))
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
    if confirm := options.get("confirm"):

        def attempt(words: str, asking: Confirm) -> Episode:
            return _run(words, world, scene, domain, {**options, "confirm": asking})

        return with_corrections(attempt, request, confirm)
    return _run(request, world, scene, domain, options)


def _run(
    request: str, world: World, scene: SceneLike | None, domain: DomainLike | None, options: RunOptions
) -> Episode:
    if not isinstance(request, str) or not request.strip():
        raise InputError("the request is a text that says what should be done")
    if "image" in options:
        raise InputError("pictures come from the world: return Observation(image=...) from observe()")
    if (domain := domain or getattr(world, "domain", None)) is None:
        raise InputError("name the domain, as in run(request, world, domain='blocksworld')")
    budget = Budget(options.get("timeout"), options.get("stop"))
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
    policy, rules = _policy(controls, world), reading.pop("constraints", ())
    prepare(world, problem.domain)
    rules, earlier = (rules,) if isinstance(rules, str) else tuple(rules), controls.get("resume")
    task = problem, words and words[0], rules
    memory = (
        ResumeState(task, Belief(problem), TabuList(policy.retries))
        if earlier is None
        else _recall(earlier, task)
    )
    with recording(controls.get("log"), budget, controls.get("on_event")) as recorder, acting_within(budget):
        recorder.memory = memory.handed_on(budget.threads.left_running)
        observer = Observer(world, memory.belief, folder, controls.get("model"), budget, recorder, reading)
        loop = _loop_for(policy)(observer, recorder.memory, policy)
        if earlier is not None:
            recorder.go_on_from(earlier)
            recorder.note("resume", f"after {len(earlier.steps)} steps")
        loop.catch_up()
        if memory.goal is not None:
            loop.run(memory.goal, plan)
        goal = problem.goal if words is None else stoppable(lambda: observer.goal(*words), budget)
        if words is not None:
            recorder.note("goal", str(goal))
            # The rules may name objects that only the world or the words bring.
            simulator = observer.belief.simulator
            simulator.problem = constrained(simulator.problem, rules)
        loop.run(goal, plan)
    return recorder.episode()


def _loop_for(policy: ExecutiveSettings) -> type[Executive]:
    if not policy.agents:
        return Executive
    from nsplan.execution.parallel import ParallelExecutive

    return ParallelExecutive


def _recall(earlier: Episode, task: object) -> ResumeState:
    if not isinstance(earlier, Episode) or earlier._resume_state is None:
        raise InputError("resume takes an episode as execute or run gave it, not one from a log or a copy")
    if earlier.violations:
        raise InputError(f"this episode cannot go on: {earlier.violations[0]} is broken")
    earlier._resume_state.check_resumable(task)
    return earlier._resume_state


def _policy(controls: Controls, world: World) -> ExecutiveSettings:
    for name in controls.keys() - Controls.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    retries, max_steps = controls.get("retries", 2), controls.get("max_steps")
    for name, value in (("retries", retries), ("max_steps", max_steps or 0)):
        if not isinstance(value, int) or value < 0:
            raise InputError(f"{name} is a whole number from 0 up, not {value!r}")
    seconds = controls.get("step_timeout")
    if seconds is not None and not (isinstance(seconds, int | float) and seconds > 0):
        raise InputError(f"step_timeout is a number of seconds above 0, not {seconds!r}")
    agents = controls.get("agents") or ()
    planner = controls.get("planner") or default_planner()
    own = getattr(world, "feasible", None)
    feasible = controls.get("feasible", own if callable(own) else None)
    return ExecutiveSettings(
        planner,
        retries,
        max_steps,
        controls.get("plan_timeout", 60),
        controls.get("veto"),
        feasible,
        step_timeout=seconds,
        agents=(agents,) if isinstance(agents, str) else tuple(agents),
        confirm=controls.get("confirm"),
    )
