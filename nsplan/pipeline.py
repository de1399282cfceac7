"""Words or a picture in, a validated plan out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TypedDict, Unpack

from nsplan.budget import Budget, OutOfTime
from nsplan.domains import DomainLike, ExampleLike, open_domain
from nsplan.errors import FindingKind, InputError
from nsplan.events import Meter, metered
from nsplan.language.formulation import Formulation
from nsplan.language.formulator import Formulator, Strategy
from nsplan.language.pictures import ImageLike, described, image_bytes
from nsplan.language.scenes import SceneLike
from nsplan.language.task import make_task
from nsplan.models import Model, ModelLike, resolve
from nsplan.models.embedding import Embedder
from nsplan.pddl import Atom, Problem
from nsplan.pddl.model.constraints import Constraint
from nsplan.planners import MCTS, Decompose, FastDownward, Planner, Route, Search, compromise
from nsplan.planners.combining.default import default_planner
from nsplan.planners.programs.downward.process import packaged_driver
from nsplan.result import Check, Result, Status
from nsplan.solving import (
    constrained,
    explained,
    is_unsolvable_as_written,
    listed_rules,
    require_seconds,
    solve_and_improve,
)
from nsplan.understanding.answers import ask_until_understood
from nsplan.understanding.interpreter import Interpreter
from nsplan.understanding.trials import Trials

_DEFAULT_REPAIRS = 4
_TOO_LATE = "the task was not understood in time"


class Options(TypedDict, total=False):
    """The further arguments of `plan` and `formulate`."""

    image: ImageLike | None
    """A picture of the scene: a path, a file's bytes or a Pillow image."""
    examples: Iterable[ExampleLike]
    """Worked examples, each a text and its PDDL problem."""
    phrases: Mapping[str, str | list[str]] | None
    """English for predicates, such as `{"on": "?x is on ?y"}`."""
    objects: Mapping[str, str] | Iterable[str]
    """Objects known to exist, with their types."""
    facts: Iterable[Atom | str]
    """Facts known to be true, and numbers such as `(= (battery r1) 40)`."""
    constraints: Iterable[str | Constraint]
    """PDDL3 rules that the plan must keep, such as `(always (not (at icu)))`."""
    ask: Callable[[str], str] | None
    """Answers the question of a reading that is unsure; `input` will do."""
    strategy: Strategy | None
    """By default, "sentences" for a small model and "whole" for any other."""
    embedder: Embedder | None
    """Matches a request's unknown words to predicates by similarity, before a small model is asked."""
    history: Iterable[str]
    """What was said and done before, a line each, for words such as "it" to refer to."""
    repairs: int
    """How often a faulty reading may be repaired; 4 by default."""


@metered
def plan(
    request: str,
    scene: SceneLike | None = None,
    *,
    domain: DomainLike,
    model: ModelLike | None = None,
    planner: Planner | None = None,
    timeout: float | None = None,
    race: bool = True,
    improve: float = 0,
    feasible: Check | None = None,
    best_effort: bool = False,
    **options: Unpack[Options],
) -> Result:
    """Plan from words: formulate a PDDL problem, solve it, and validate the plan.

    Args:
        request: What should be done. It may also describe the scene, and state rules.
        scene: The initial state, if the request does not describe it. Of a dict or its JSON, `objects` and
            `facts` are taken as known, and any other key is shown to the model.
        domain: A bundled domain's name, a domain folder, a `.pddl` file or a `Domain`.
        model: Reads what the domain's phrases cannot. By default `NSPLAN_MODEL`, or else the embedded model.
        planner: By default the symbolic planners, and the model's subgoals and plans if those give up.
        timeout: Seconds for the whole call.
        race: If False, the default planner uses one core, and gives the same plan every time.
        improve: How many seconds, within `timeout`, may go into a better plan than the first.
        feasible: Is asked about the plan's steps, as in `solve`.
        best_effort: If not all goals can be met, meet as many as can, as in `solve`.
        **options: The further arguments below.

    Other Parameters:
        image (ImageLike): A picture of the scene: a path, a file's bytes or a Pillow image. The model
            describes it, and sees it again in each repair.
        objects (Mapping): Objects known to exist, with their types.
        facts (Iterable): Facts known to be true, and numbers such as `(= (battery r1) 40)`.
        constraints (Iterable): PDDL3 rules to keep beside those in the words.
        examples (Iterable): Worked examples, each a text and its PDDL problem.
        phrases (Mapping): English for predicates, such as `{"on": "?x is on ?y"}`.
        ask (Callable): Answers the question of a reading that is unsure; `input` will do.
        history (Iterable): What was said and done before, a line each, for words such as "it" to refer to.
        strategy (str): By default, "sentences" for a small model and "whole" for any other.
        embedder (Callable): Maps texts to NumPy rows of length 1. With "sentences", it matches a request's
            unknown words to predicates before the model is asked.
        repairs (int): How often a faulty reading may be repaired; 4 by default.

    Returns:
        The plan, or a status that says why there is none. Its `formulation` says what was understood.

    Raises:
        InputError: If an argument or the domain is at fault.
        InfrastructureError: If the model or a planner cannot be used.
    """
    require_seconds(improve)
    budget, model, whole, planning = Budget(timeout), resolve(model), Meter(), Meter()
    rules = listed_rules(options.get("constraints", ()))

    def find(problem: Problem, share: Budget) -> Result:
        chosen = planner or _planner(model, race)
        return solve_and_improve(problem, chosen, share, improve=improve, race=race, feasible=feasible)

    def solve(problem: Problem) -> Result:
        with planning.running():
            return find(problem, compromise.first_try(budget) if best_effort else budget)

    def outcome(formulation: Formulation) -> Result:
        if formulation.problem is None or not formulation.understood:
            return _refusal(formulation)
        return trials.solve(formulation.problem)

    def finished(formulation: Formulation) -> Formulation:
        return replace(_with_rules(formulation, rules), usage=whole.usage - planning.usage)

    formulation, trials = Formulation(None), Trials(budget, rules, solve)
    try:
        with whole.running():
            # Words to a checked problem, with a question where they can mean different plans.
            formulator = make_formulator(request or "", scene, domain, model, budget, options)
            interpreter = Interpreter(formulator, trials)
            formulation = ask_until_understood(interpreter.read(), options.get("ask"), interpreter.go_on)

            # The problem to a validated plan.
            result = outcome(formulation)

            # A problem with no plan may have been misread, so the reason goes back for a repair.
            while formulation.understood and is_unsolvable_as_written(result):
                repaired = interpreter.reconsider(
                    formulation, f"the problem has no solution: {result.message}"
                )
                if repaired is None:
                    break
                formulation = ask_until_understood(repaired, options.get("ask"), interpreter.go_on)
                result = outcome(formulation)
    except OutOfTime:
        result = Result(Status.TIMEOUT, message=_TOO_LATE)
        return _with_formulation(result, finished(formulation), budget)

    # If there is still no plan, do what can be done or say why not.
    formulation = finished(formulation)
    if best_effort and formulation.problem and result.status not in (Status.SOLVED, Status.NOT_UNDERSTOOD):
        result = compromise.best_effort(formulation.problem, find, budget)
    result = _with_formulation(result, formulation, budget)
    return explained(result, budget, formulator.task.folder)


@metered
def formulate(
    request: str,
    scene: SceneLike | None = None,
    *,
    domain: DomainLike,
    model: ModelLike | None = None,
    timeout: float | None = None,
    **options: Unpack[Options],
) -> Formulation:
    """Turn words into a checked PDDL problem, without solving it. The arguments are those of `plan`.

    Returns:
        The problem and where each of its facts came from, or the reason why there is none.
    """
    budget = Budget(timeout)
    rules = listed_rules(options.get("constraints", ()))
    try:
        formulator = make_formulator(request or "", scene, domain, resolve(model), budget, options)
        interpreter = Interpreter(formulator, Trials(budget, rules))
        formulation = ask_until_understood(interpreter.read(), options.get("ask"), interpreter.go_on)
    except OutOfTime:
        formulation = Formulation(None, _TOO_LATE)
    return replace(_with_rules(formulation, rules), events=tuple(budget.journal.events))


def make_formulator(
    request: str | None,
    scene: SceneLike | None,
    domain: DomainLike,
    model: Model,
    budget: Budget,
    options: Options,
) -> Formulator:
    """Check the options, and gather all that is known of the task. With no request, it is a scene alone."""
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {', '.join(map(repr, unknown))}")
    strategy, repairs = options.get("strategy"), options.get("repairs", _DEFAULT_REPAIRS)
    if strategy not in (None, "whole", "sentences"):
        raise InputError(f"the strategy is 'whole' or 'sentences', not {strategy!r}")
    if not isinstance(repairs, int) or repairs < 0:
        raise InputError(f"repairs is a whole number from 0 up, not {repairs!r}")
    folder = open_domain(domain, options.get("examples", ()), options.get("phrases"))
    task = make_task(request, scene, folder, options.get("objects", ()), options.get("facts", ()))
    if "history" in options:
        task = replace(task, history=tuple(options["history"]))
    if (image := options.get("image")) is not None:
        task = described(task, image_bytes(image), model, budget)
    return Formulator(task, model, budget, strategy, repairs, options.get("embedder"))


def _refusal(formulation: Formulation) -> Result:
    """The result for a formulation that failed its check, and so goes to no planner."""
    kinds = {finding.kind for finding in formulation.warnings}
    is_doubted = formulation.question or formulation.doubts or FindingKind.MISREAD_GOAL in kinds
    is_read_rightly = formulation.problem is not None and not is_doubted
    is_impossible = FindingKind.UNREACHABLE in kinds or FindingKind.CONTRADICTION in kinds
    status = Status.UNSOLVABLE if is_read_rightly and is_impossible else Status.NOT_UNDERSTOOD
    return Result(status, message=formulation.message)


def _with_formulation(result: Result, formulation: Formulation, budget: Budget) -> Result:
    return replace(
        result,
        problem=result.problem if result.unmet else formulation.problem,
        warnings=tuple(dict.fromkeys([*formulation.warnings, *result.warnings])),
        events=tuple(budget.journal.events),
        formulation=formulation,
    )


def _with_rules(formulation: Formulation, rules: list[str | Constraint]) -> Formulation:
    """The caller's rules are read last, as they may name objects that only the words bring."""
    if not rules or formulation.problem is None:
        return formulation
    return replace(formulation, problem=constrained(formulation.problem, rules))


def _planner(model: Model, race: bool) -> Planner:
    """Symbols first, as they are far faster; the model's subgoals and plans if they give up."""
    exact = FastDownward() if packaged_driver() else Search()
    with_model = Decompose(Route(exact, MCTS(model)), model=model, fallback=False)
    return Route(default_planner(race), with_model, share=1)
