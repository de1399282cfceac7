"""The closed loop in one call, from a problem or from words."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, Unpack

from nsplan.budget import Budget
from nsplan.domains import DomainFolder, DomainLike, folder_of, open_domain
from nsplan.errors import InputError, require_text
from nsplan.execution.belief import Belief, blank_problem
from nsplan.execution.confirming import Confirm, with_corrections
from nsplan.execution.episode import Episode
from nsplan.execution.loop import Executive
from nsplan.execution.observer import Observer
from nsplan.execution.outcomes import stoppable
from nsplan.execution.recorder import recording
from nsplan.execution.resuming import ResumeState, TaskKey
from nsplan.execution.settings import Controls, ExecutiveSettings, executive_settings
from nsplan.execution.tabu import TabuList
from nsplan.execution.world import World, prepare
from nsplan.language.scenes import SceneLike
from nsplan.pddl import Formula, Plan, Problem, Step
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.plans.validator import resolved
from nsplan.pddl.reading.conversion import as_problem
from nsplan.pipeline import Options
from nsplan.solving import constrained, listed_rules


class RunOptions(Controls, Options, total=False):
    """The further arguments of `run`: those of `execute`, and those of `plan` that concern the words."""


class _Words(NamedTuple):
    """A task that is still to be understood."""

    request: str
    scene: SceneLike | None
    options: Options


def execute(
    problem: Problem,
    world: World,
    plan: str | Iterable[Step | str] | None = None,
    **controls: Unpack[Controls],
) -> Episode:
    """Reach a problem's goal in a world: act, observe, and repair the plan or replan after a surprise.

    Args:
        problem: The task. What the world reports overrules its initial state.
        world: What to act in, such as `Skills`.
        plan: A plan to start from, if it works in the world as it is observed.
        **controls: The fields of `Controls`, such as `timeout`, `stop` and `on_event`.

    Returns:
        What happened. Failing to reach the goal is a status, not an exception.

    Raises:
        InputError: If an argument, or something that the world reports, is malformed.
        InfrastructureError: If a model or a planner cannot be used.
    """
    budget = Budget(controls.get("timeout"), controls.get("stop"))
    problem = constrained(as_problem(problem), controls.pop("constraints", ()))
    steps = None if plan is None else resolved(problem, plan)
    return _close_the_loop(problem, folder_of(problem.domain), world, controls, budget, plan=steps)


def run(
    request: str,
    world: World,
    *,
    scene: SceneLike | None = None,
    domain: DomainLike | None = None,
    **options: Unpack[RunOptions],
) -> Episode:
    """Observe a world, understand a request, and carry it out as `execute` does.

    Args:
        request: What should be done.
        world: What to act in, such as `Skills`.
        scene: What the world does not report, such as which rooms are connected.
        domain: By default, the world's own `domain`.
        **options: The further arguments of `execute`, and those of `plan` but for `image`.

    Returns:
        What happened. Its `formulation` says what was understood.
    """

    def attempt(words: str, confirm: Confirm) -> Episode:
        return _run(words, world, scene, domain, {**options, "confirm": confirm})

    if confirm := options.get("confirm"):
        return with_corrections(attempt, request, confirm)
    return _run(request, world, scene, domain, options)


def _run(
    request: str, world: World, scene: SceneLike | None, domain: DomainLike | None, options: RunOptions
) -> Episode:
    require_text(request, "request")
    if "image" in options:
        raise InputError("pictures come from the world: return Observation(image=...) from observe()")
    if (domain := domain or getattr(world, "domain", None)) is None:
        raise InputError("name the domain, as in run(request, world, domain='blocksworld')")
    budget = Budget(options.get("timeout"), options.get("stop"))
    folder = open_domain(domain, options.pop("examples", ()), options.pop("phrases", None))
    reading: Options = {key: options.pop(key) for key in Options.__annotations__ if key in options}  # type: ignore[misc,assignment]
    words = _Words(request, scene, reading)
    return _close_the_loop(blank_problem(folder), folder, world, options, budget, words=words)


def _close_the_loop(
    problem: Problem,
    folder: DomainFolder,
    world: World,
    controls: Controls,
    budget: Budget,
    *,
    plan: Plan | None = None,
    words: _Words | None = None,
) -> Episode:
    settings = executive_settings(controls, world)
    prepare(world, problem.domain)
    options: Options = words.options if words else {}
    rules = tuple(listed_rules(options.pop("constraints", ())))
    task = TaskKey(problem, words.request if words else None, rules)
    earlier = controls.get("resume")
    if earlier is None:
        state = ResumeState(task, Belief(problem), TabuList(settings.retries))
    else:
        state = _state_after(earlier, task)

    with recording(controls.get("log"), budget, controls.get("on_event")) as recorder:
        state = recorder.resume_state = state.handed_on(budget.threads.left_running)
        observer = Observer(world, state.belief, folder, controls.get("model"), budget, recorder, options)
        executive = _executive(observer, state, settings)
        if earlier is not None:
            recorder.go_on_from(earlier)
            recorder.note("resume", f"after {len(earlier.steps)} steps")
        executive.tracker.catch_up()
        if state.goal is not None:
            goal = state.goal
        elif words:
            goal = _understand(words, rules, observer)
        else:
            goal = problem.goal
        executive.run(goal, plan)
    return recorder.episode()


def _understand(words: _Words, rules: Iterable[str | Constraint], observer: Observer) -> Formula:
    goal = stoppable(lambda: observer.goal(words.request, words.scene), observer.budget)
    observer.recorder.note("goal", str(goal))
    # The rules may name objects that only the world or the words bring.
    simulator = observer.belief.simulator
    simulator.problem = constrained(simulator.problem, rules)
    return goal


def _executive(observer: Observer, state: ResumeState, settings: ExecutiveSettings) -> Executive:
    if not settings.agents:
        return Executive(observer, state, settings)
    from nsplan.execution.parallel import ParallelExecutive  # It loads asyncio, which is slow.

    return ParallelExecutive(observer, state, settings)


def _state_after(earlier: Episode, task: TaskKey) -> ResumeState:
    if not isinstance(earlier, Episode) or earlier._resume_state is None:
        raise InputError("resume takes an episode as execute or run gave it, not one from a log or a copy")
    if earlier.violations:
        raise InputError(f"this episode cannot go on: {earlier.violations[0]} is broken")
    earlier._resume_state.check_resumable(task)
    return earlier._resume_state
