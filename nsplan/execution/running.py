"""The closed loop in one call, from a problem or from words."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Unpack

from nsplan.budget import Budget
from nsplan.domains import DomainFolder, DomainLike, folder_of, open_domain
from nsplan.errors import InputError, require_text
from nsplan.events import Meter
from nsplan.execution.acting.desk import Desk
from nsplan.execution.acting.gate import Gate
from nsplan.execution.acting.loop import Loop
from nsplan.execution.acting.slots import Slots
from nsplan.execution.belief.belief import Belief, blank_problem
from nsplan.execution.belief.orders import Order, Request
from nsplan.execution.belief.requests import WordReader
from nsplan.execution.choosing.confirming import Confirm, with_corrections
from nsplan.execution.choosing.following import PlanFollower
from nsplan.execution.record.episode import Episode
from nsplan.execution.record.recorder import recording
from nsplan.execution.resuming import Bookmark, TaskKey, bookmark_of
from nsplan.execution.robot.robot import Robot
from nsplan.execution.robot.world import World
from nsplan.execution.settings import Controls, plan_settings
from nsplan.language.scenes import SceneLike
from nsplan.pddl import Atom, Constraint, Plan, Problem, Step
from nsplan.pddl.plans.validator import resolved
from nsplan.pddl.reading.conversion import as_problem
from nsplan.pipeline import Options
from nsplan.solving import constrained, listed_rules, parsed_rules
from nsplan.understanding.answers import Exchange


class RunOptions(Controls, Options, total=False):
    """The further arguments of `run`: those of `execute`, and those of `plan` that concern the words."""


@dataclass(frozen=True)
class Talk:
    """What a conversation adds to a request."""

    earlier: Bookmark | None = None
    standing: tuple[str | Constraint, ...] = ()
    answered: tuple[Exchange, ...] = ()
    order: Order | None = None
    """The request's own."""
    desk: Desk = field(default_factory=Desk)
    is_scene_old: bool = False


@dataclass(frozen=True)
class _Words:
    """A task that is still to be understood."""

    request: str
    scene: SceneLike | None
    facts: tuple[Atom | str, ...]
    rules: tuple[str | Constraint, ...]
    options: Options
    talk: Talk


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
    task, folder = TaskKey(problem, None, ()), folder_of(problem.domain)
    return _close_the_loop(task, folder, Robot(world), controls, budget, plan=steps)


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
        scene: What the world does not report, such as which rooms are connected. The numbers that the world
            reports overrule those that are given in `facts`.
        domain: By default, the world's own `domain`.
        **options: The further arguments of `execute`, and those of `plan` but for `image`.

    Returns:
        What happened. Its `formulation` says what was understood.
    """
    return carry_out(request, world, scene, domain, options, Talk())


def carry_out(
    request: str,
    world: World,
    scene: SceneLike | None,
    domain: DomainLike | None,
    options: RunOptions,
    talk: Talk,
) -> Episode:
    """As `run`, in a conversation."""
    require_text(request, "request")
    if "image" in options:
        raise InputError("pictures come from the world: return Observation(image=...) from observe()")
    robot = Robot(world)
    if (domain := domain or robot.domain) is None:
        raise InputError("name the domain, as in run(request, world, domain='blocksworld')")
    folder = open_domain(domain, options.pop("examples", ()), options.pop("phrases", None))
    reading: Options = {key: options.pop(key) for key in Options.__annotations__ if key in options}  # type: ignore[misc,assignment]
    rules, facts = tuple(listed_rules(reading.pop("constraints", ()))), reading.pop("facts", ())
    listed = (facts,) if isinstance(facts, str | Atom) else tuple(facts)
    words = _Words(request, scene, listed, rules, reading, talk)
    task, earlier = TaskKey(blank_problem(folder), request, rules), talk.earlier
    if earlier and earlier.task.problem.domain != folder.domain:
        earlier.require_standstill()
        earlier = None

    meter = Meter()  # A reading that was corrected is part of the cost.

    def attempt(text: str, confirm: Confirm | None) -> Episode:
        nonlocal earlier
        budget = Budget(options.get("timeout"), options.get("stop"))
        controls: Controls = {**options, "confirm": confirm}  # type: ignore[typeddict-unknown-key]
        options.pop("resume", None)  # A correction is a new request.
        if talk.order and text != request:
            talk.order.since = None
        said = words if text == request else replace(words, request=text, talk=replace(talk, answered=()))
        episode = _close_the_loop(task, folder, robot, controls, budget, earlier, words=said, meter=meter)
        assert isinstance(episode._bookmark, Bookmark)
        earlier = episode._bookmark
        return episode

    confirm = options.get("confirm")
    return with_corrections(attempt, request, confirm) if confirm else attempt(request, None)


def _accept_first(words: _Words, loop: Loop, reader: WordReader, is_belief_new: bool) -> None:
    talk, state, standing = words.talk, loop.belief.state, _in_force(words.talk, loop.belief)
    rules = (*standing, *words.rules)
    request = reader.request(words.request, words.scene, words.facts, rules, talk.answered, talk.is_scene_old)
    order = talk.order or Order(words.request)
    order.open_episode(words.request)
    if is_belief_new:
        order.since = None  # It was dated on another clock.
    loop.clerk.accept(order, request)
    # Held once more, the standing rules bind the orders that go on when this one is over.
    held = parsed_rules(state.problem, standing)
    state.add_rules(held, order.since)
    loop.belief.standing = set(held)


def _in_force(talk: Talk, belief: Belief) -> list[str | Constraint]:
    """The standing rules. A ban on a state that has lasted since it was said is on what the robot does."""
    forms = (belief.inherited.in_force(r) if isinstance(r, Constraint) else [r] for r in talk.standing)
    return [rule for form in forms for rule in form]


def _close_the_loop(
    task: TaskKey,
    folder: DomainFolder,
    robot: Robot,
    controls: Controls,
    budget: Budget,
    earlier: Bookmark | None = None,
    *,
    plan: Plan | None = None,
    words: _Words | None = None,
    meter: Meter | None = None,
) -> Episode:
    settings, resumed = plan_settings(controls), controls.get("resume")
    may_ask = settings.confirm is not None
    robot.prepare(folder.domain)
    if resumed is not None:
        bookmark = bookmark_of(resumed, task, may_ask)
    else:
        bookmark = earlier or Bookmark(task, Belief(task.problem))
        bookmark.require_standstill()
    belief = bookmark.belief

    with recording(controls.get("log"), budget, controls.get("on_event"), meter) as recorder:
        bookmark.hand_on(task, recorder, budget, resumed)
        if earlier and resumed is None:
            belief.end_task()
        options = words.options if words else {}
        reader = WordReader(
            belief, folder, controls.get("model"), options, recorder, budget, settings.confirm
        )
        feasible = controls.get("feasible", robot.feasible)
        gate = Gate(
            belief,
            budget,
            recorder.note,
            feasible=feasible,
            veto=controls.get("veto"),
            margin=settings.margin,
            overlaps=settings.concurrent and bool(folder.domain.durative_actions),
        )
        slots = Slots(robot, budget, math.inf if settings.concurrent else 1, controls.get("step_timeout"))
        limits = settings.max_steps, settings.retries, settings.watch_interval
        desk = words.talk.desk if words else Desk()
        loop = Loop(robot, belief, gate, slots, recorder, budget, reader, *limits, desk)
        follower = PlanFollower(loop, folder, settings)

        loop.rounds.catch_up()
        if words is None:
            if not belief.orders.accepted:
                loop.clerk.accept(Order(task.problem.goal), Request(task.problem.goal))
        elif not belief.orders.accepted:
            _accept_first(words, loop, reader, is_belief_new=earlier is None and resumed is None)
            follower.turn_to(words.request)
        else:
            # A conversation may have gained standing rules while this request was stopped.
            problem = belief.state.problem
            belief.standing = set(standing := parsed_rules(problem, _in_force(words.talk, belief)))
            belief.add_rules(rule for rule in standing if rule not in problem.constraints)
        if plan is not None and len(belief.orders.every) == 1 and not belief.state.broken:
            follower.adopt_given(plan)
        raise loop.run(follower)
    return recorder.episode()
