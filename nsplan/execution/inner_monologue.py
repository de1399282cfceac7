"""Inner Monologue: the loop with a model as its chooser."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import get_args

from nsplan.budget import Budget
from nsplan.domains import DomainFolder, DomainLike, open_domain
from nsplan.errors import InputError, require_text
from nsplan.events import Event
from nsplan.execution.acting.gate import Gate
from nsplan.execution.acting.loop import Loop
from nsplan.execution.acting.slots import Slots
from nsplan.execution.belief.belief import Belief, blank_problem
from nsplan.execution.belief.orders import Order, Request
from nsplan.execution.belief.requests import NotUnderstood, WordReader
from nsplan.execution.choosing.dialogue import Dialogue, Feedback
from nsplan.execution.record.episode import Episode
from nsplan.execution.record.recorder import recording
from nsplan.execution.resuming import Bookmark, TaskKey, bookmark_of
from nsplan.execution.robot.robot import Robot
from nsplan.execution.robot.world import World
from nsplan.execution.settings import DEFAULT_MARGIN, DEFAULT_RETRIES, DEFAULT_WATCH_SECONDS, check_limits
from nsplan.files import PathLike
from nsplan.language.choosing import SkillPicker
from nsplan.models import ModelLike, resolve
from nsplan.pddl import Action, And, Constraint, Domain, Formula, Step
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.result import Check
from nsplan.solving import listed_rules, parsed_rules


def monologue(
    request: str,
    world: World,
    *,
    model: ModelLike | None = None,
    domain: DomainLike | None = None,
    actions: Iterable[str] | None = None,
    goal: Formula | str | None = None,
    feedback: Collection[Feedback] = ("success", "objects", "progress"),
    ask: Callable[[str], str] | None = None,
    vision: ModelLike | None = None,
    constraints: Iterable[str | Constraint] = (),
    max_steps: int = 30,
    retries: int = DEFAULT_RETRIES,
    margin: float = DEFAULT_MARGIN,
    context: int = 6000,
    timeout: float | None = None,
    log: PathLike | None = None,
    stop: threading.Event | None = None,
    on_event: Callable[[Event], object] | None = None,
    veto: Callable[[Step], object] | None = None,
    feasible: Check | None = None,
    resume: Episode | None = None,
) -> Episode:
    """Let a model carry out a request by choosing one skill at a time, as in Inner Monologue.

    A small model gets one closed question a turn, with the latest feedback. It is not offered what it has
    done before in the same scene.

    Args:
        request: What should be done.
        world: What to act in.
        model: Chooses the skills.
        domain: Its applicable actions are the skills. By default, the world's own.
        actions: The skills' names, where there is no domain. By default, the world's own.
        goal: What success is judged by. By default, the goal that the request is understood to ask for.
        feedback: What the model is told after each step.
        ask: Answers the model's questions; `input` will do.
        vision: A model that answers questions from the world's picture.
        constraints: PDDL3 rules to keep beside those of the request and the world.
        max_steps: The most turns that the model gets.
        retries: A step that has failed once more than this is no longer offered.
        margin: For a number that a rule guards, as in `execute`.
        context: Beyond this many characters, the oldest turns are left out.
        timeout: Seconds for the whole episode.
        log: A JSON Lines file, to which the episode is appended as it happens.
        stop: Once it is set, no further step starts.
        on_event: Gets each event as it happens.
        veto: Sees each step before it runs, as in `execute`.
        feasible: Is asked about each step before it is offered. By default, the world's own.
        resume: An episode of the same request to go on from.

    Returns:
        What happened. Its `transcript` is the dialogue.
    """
    require_text(request, "request")
    check_limits(retries, max_steps, margin)
    if unknown := sorted(map(repr, set(feedback) - set(get_args(Feedback)))):
        raise InputError(
            f"feedback is a list from {', '.join(get_args(Feedback))}; found {', '.join(unknown)}"
        )
    robot, rules = Robot(world), tuple(listed_rules(constraints))
    if domain := domain or (None if actions else robot.domain):
        folder = open_domain(domain)
        robot.prepare(folder.domain)
    else:
        folder = _bare_skills(actions or robot.actions)
    task, budget = TaskKey(blank_problem(folder), request, rules), Budget(timeout, stop)
    if resume is None:
        bookmark = Bookmark(task, Belief(robot.problem if domain and robot.problem else task.problem))
    else:
        bookmark = bookmark_of(resume, task, may_ask=False)
    belief, chosen_model = bookmark.belief, resolve(model)
    with recording(log, budget, on_event) as recorder:
        bookmark.hand_on(task, recorder, budget, resume)
        reader = WordReader(belief, folder, chosen_model, {}, recorder, budget) if domain else None
        gate = Gate(
            belief, budget, recorder.note, feasible=feasible or robot.feasible, veto=veto, margin=margin
        )
        loop = Loop(
            robot,
            belief,
            gate,
            Slots(robot, budget),
            recorder,
            budget,
            reader,
            None,
            retries,
            DEFAULT_WATCH_SECONDS,
        )
        dialogue = Dialogue(
            loop,
            folder,
            SkillPicker(chosen_model, budget, context),
            feedback=feedback,
            ask=ask,
            vision=resolve(vision) if vision else None,
            max_turns=max_steps,
        )
        dialogue.recall()
        if not belief.orders.accepted:
            dialogue.say("human", request)
        loop.rounds.catch_up()
        if not belief.orders.accepted:
            loop.clerk.accept(Order(request), _understood(request, goal, rules, reader, belief))
            dialogue.tell_goal()
        dialogue.describe()
        raise loop.run(dialogue)
    return recorder.episode()


def _bare_skills(actions: Iterable[str]) -> DomainFolder:
    """A domain in which each skill can run at any time, and is known to change nothing."""
    if isinstance(actions, str) or not (names := list(actions)):
        raise InputError("give the skills to choose from: a domain, or a list of actions")
    skills = FrozenDict({name: Action(name, (), And(), ()) for name in names})
    return DomainFolder(Domain("skills", FrozenDict(), FrozenDict(), FrozenDict(), FrozenDict(), skills))


def _understood(
    words: str,
    goal: Formula | str | None,
    rules: Iterable[str | Constraint],
    reader: WordReader | None,
    belief: Belief,
) -> Request:
    """The model can still act on a request that gives no goal. Whatever rules can be read are kept."""
    if reader is None:
        if list(rules):
            raise InputError("constraints need a domain, which says what the skills do")
        return Request(None)
    if goal:
        request = reader.request(goal, rules=rules)
        return replace(request, rules=(*request.rules, *reader.plain_rules(words)))
    try:
        return reader.request(words, rules=rules)
    except NotUnderstood as failure:
        read = (*failure.rules, *reader.plain_rules(words), *parsed_rules(belief.state.problem, rules))
        return Request(None, tuple(dict.fromkeys(read)), formulation=failure.formulation)
