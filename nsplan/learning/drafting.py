"""A model writes a domain from a description; the checker, the planner and a world try it."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from nsplan.analysis.checking.domain_checks import check_domain
from nsplan.budget import Budget, OutOfTime
from nsplan.domains import DomainFolder, Example, with_phrases
from nsplan.errors import Finding, InputError, ModelError, ModelTimeoutError
from nsplan.events import metered
from nsplan.execution.robot.robot import Robot
from nsplan.execution.robot.world import World, as_observation
from nsplan.execution.running import run
from nsplan.language.asking import Rejected, ask, dialogue, fragment, prompt
from nsplan.language.replies import last_definition
from nsplan.language.task import MAX_CHARACTERS
from nsplan.learning.commands import Command, commands_of, mismatches
from nsplan.learning.result import DomainResult
from nsplan.models import Model, ModelLike, Request, resolve
from nsplan.pddl import Domain, Problem, parse, parse_domain
from nsplan.pipeline import plan
from nsplan.solving import solve

_PLAN_SECONDS = 10


@metered
def draft_domain(
    description: str,
    actions: object = None,
    *,
    model: ModelLike | None = None,
    header: str | None = None,
    tasks: Iterable[str] = (),
    make_world: Callable[[], World] | None = None,
    repairs: int = 4,
    timeout: float | None = None,
) -> DomainResult:
    """Have a model write a domain, and repair it until the checks pass. What still fails is in `doubts`.

    `actions` holds signatures such as `"pick_up(cup, place): what it does"`, or is an object whose public
    methods with docstrings are the commands. If it has `observe()`, that is called once, and the model is
    told to keep its predicates.

    `header` is a PDDL domain with the types and predicates to keep. Each of the `tasks`, in words or PDDL,
    must get a plan; with `make_world`, each in words must instead be carried out in a fresh simulation.
    Without `make_world`, the first task in words becomes the worked example.
    """
    if not isinstance(description, str) or not description.strip() or len(description) > MAX_CHARACTERS:
        raise InputError(
            f"the description is a text of at most {MAX_CHARACTERS} characters; read a file first"
        )
    tasks = [tasks] if isinstance(tasks, str) else list(tasks)
    budget, kept = Budget(timeout), parse_domain(header) if header else None
    judge = _Judge(resolve(model), commands_of(actions), kept, tasks, make_world, budget)
    missing = fragment("none_given")
    question = prompt(
        "domain_request",
        description=description.strip(),
        commands="\n".join(map(str, judge.commands)) or missing,
        header=prompt("kept_header", header=header) if header else missing,
        observation=_observed(_simulation(make_world) if make_world else actions) or missing,
        example=next((task for task in tasks if not _is_pddl(task) and not make_world), missing),
    )
    request = Request(dialogue(prompt("draft_domain"), (), question), temperature=0)
    try:
        with suppress(Rejected):
            return ask(judge.model, request, judge.accept, budget, "draft", repairs)
    except OutOfTime:
        if judge.latest is None:
            raise ModelTimeoutError("no domain was written in time") from None
    if judge.latest is None:
        raise ModelError(f"{judge.model.name} wrote no domain that can be read: {judge.complaints[-1]}")
    return judge.latest


@dataclass
class _Judge:
    """`latest` is the last draft that could be read, with its errors among the doubts."""

    model: Model
    commands: list[Command]
    header: Domain | None
    tasks: list[str]
    make_world: Callable[[], World] | None
    budget: Budget
    complaints: list[str] = field(default_factory=list)
    latest: DomainResult | None = None

    def accept(self, reply: str) -> DomainResult:
        try:
            # A header's own slips are not the model's to mend.
            domain = parse_domain(last_definition(reply, "domain") or "", strict=self.header is None)
        except InputError as error:
            self.complaints.append(str(error))
            raise Rejected(str(error)) from None
        folder, faults = _folder(domain, reply, strict=self.header is None)
        findings = check_domain(domain)
        faults += mismatches(domain, self.commands)
        faults += self._lost_predicates(domain) + self._unsupplied(domain)
        faults += [finding.message for finding in findings if finding.severity == "error"]
        faults = faults or self._failures(folder)
        errors = [Finding("error", fault, kind="draft") for fault in faults]
        warnings = [finding for finding in findings if finding.severity == "warning"]
        doubts = (*errors, *warnings, *domain.warnings)
        self.latest = DomainResult(folder, tuple(f"repaired: {text}" for text in self.complaints), doubts)
        if faults:
            self.complaints.append("\n".join(faults))
            raise Rejected(self.complaints[-1])
        return self.latest

    def _lost_predicates(self, domain: Domain) -> list[str]:
        arities = {name.lower(): len(parameters) for name, parameters in domain.predicates.items()}
        kept = self.header.predicates if self.header else {}
        return [
            f"the predicate {name} must stay as given"
            for name in kept
            if arities.get(name.lower()) != len(kept[name])
        ]

    def _unsupplied(self, domain: Domain) -> list[str]:
        """The predicates beyond the header's that nothing could make true."""
        if self.header is None:
            return []
        effects = [effect for action in domain.actions.values() for effect in action.effects]
        added = {atom.predicate for effect in effects for atom in effect.adds}
        supplied = {name.lower() for name in (*self.header.predicates, *domain.derived, *added)}
        return [
            f"no problem states {name}, which is not among the given predicates, and no action adds it"
            for name in domain.predicates
            if name.lower() not in supplied
        ]

    def _failures(self, folder: DomainFolder) -> list[str]:
        found = [self._unsolved(example.problem, "your example") for example in folder.examples]
        shown = {" ".join(example.text.split()) for example in folder.examples}
        for task in self.tasks:
            if self.make_world or " ".join(task.split()) not in shown:
                try:
                    found.append(self._failure(folder, task))
                except InputError as error:
                    found.append(f"the domain does not fit a task or the world: {error}")
        return [failure for failure in found if failure]

    def _failure(self, folder: DomainFolder, task: str) -> str:
        self.budget.check()
        if _is_pddl(task):
            problem = parse(folder.domain, task)
            return self._unsolved(problem, f"the problem {problem.name}")
        if self.make_world:
            episode = run(
                task,
                _simulation(self.make_world),
                domain=folder,
                model=self.model,
                plan_timeout=_PLAN_SECONDS,
            )
            failed = [
                str(step)
                for step, outcome in zip(episode.steps, episode.outcomes, strict=True)
                if not outcome.ok
            ]
            trouble = f"; these steps failed: {' '.join(dict.fromkeys(failed))}" if failed else ""
            return "" if episode.success else f'"{task}" was not carried out: {episode.reason}{trouble}'
        result = plan(task, domain=folder, model=self.model, timeout=self.budget.remaining)
        return "" if result.solved else f'"{task}" got no plan: {result.message}'

    def _unsolved(self, problem: Problem, title: str) -> str:
        result = solve(problem, timeout=min(_PLAN_SECONDS, self.budget.remaining))
        return "" if result.solved else f"{title} has no plan: {result.message}"


def _folder(domain: Domain, reply: str, strict: bool) -> tuple[DomainFolder, list[str]]:
    """The domain with the reply's phrases and example, and what is wrong with those."""
    folder, faults = DomainFolder(domain), []
    try:
        folder = with_phrases(folder, tomllib.loads(_block(reply, "(?:phrases|toml)")), "phrases")
    except (InputError, tomllib.TOMLDecodeError) as error:
        faults.append(f"in the phrases: {error}")
    try:
        problem = parse(domain, last_definition(reply, "problem") or "", strict=strict)
        if not (text := _block(reply, "task")):
            raise InputError("the task block is missing")
        folder = replace(folder, examples=(Example(text, problem),))
    except InputError as error:
        faults.append(f"in the example: {error}")
    return folder, faults


def _block(reply: str, language: str) -> str:
    blocks = re.findall(rf"```{language}[ \r]*\n(.*?)```", reply, re.S)
    return blocks[-1].strip() if blocks else ""


def _is_pddl(task: str) -> bool:
    return bool(re.search(r"\(\s*define\b", task, re.I))


def _simulation(make_world: Callable[[], World]) -> World:
    world = make_world()
    Robot(world).require_simulation("draft_domain carries out plans of a domain that nobody has read")
    return world


def _observed(robot: object) -> str:
    if not callable(observe := getattr(robot, "observe", None)):
        return ""
    return " ".join(map(str, as_observation(observe()).facts or ()))
