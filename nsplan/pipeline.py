"""Words or a picture in, a validated plan out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, TypedDict, Unpack

from nsplan.budget import Budget, OutOfTime
from nsplan.domains import DomainLike, ExampleLike, open_domain
from nsplan.errors import InputError
from nsplan.language.formulation import Formulation
from nsplan.language.formulator import Formulator, Strategy
from nsplan.language.pictures import ImageLike, described, image_bytes
from nsplan.language.scenes import SceneLike
from nsplan.language.task import make_task
from nsplan.models import Model, ModelLike, resolve
from nsplan.models.embedding import Embedder
from nsplan.pddl import Atom
from nsplan.pddl.constraints import Constraint
from nsplan.planners import MCTS, Decompose, FastDownward, Planner, Route, Search
from nsplan.planners.default import default_planner
from nsplan.planners.downward.process import packaged_driver
from nsplan.result import Result, Status
from nsplan.solving import best_within, constrained, explained, is_unsolvable_as_written, require_seconds

if TYPE_CHECKING:
    from nsplan.planners.feasible import Check

_PROOFS = {"unreachable", "contradiction"}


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
    """Answers a question about an ambiguous request; `input` will do."""
    strategy: Strategy | None
    """By default, "sentences" for a small model and "whole" for any other."""
    embedder: Embedder | None
    """Matches a request's unknown words to predicates by similarity, before a small model is asked."""
    history: Iterable[str]
    """What was said and done before, a line each, for words such as "it" to refer to."""
    repairs: int
    """At most this many; 4 by default."""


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
    **options: Unpack[Options],
) -> Result:
    """Understand a request, solve it and validate the plan, all within `timeout` seconds.

    `improve` is how many of those seconds may go into a better plan than the first.
    `feasible` is asked about the plan's steps, as in `solve`.
    """
    require_seconds(improve)
    budget, model = Budget(timeout), resolve(model)
    formulation, rules = Formulation(None), _rules(options)
    try:
        formulator = start(request or "", scene, domain, model, budget, options)
        formulation = _with_rules(formulator.formulate(), rules)
        while formulation.problem and formulation.understood:
            chosen = planner or _planner(model, race)
            result = best_within(formulation.problem, chosen, budget, improve, race, feasible)
            if not is_unsolvable_as_written(result):
                break
            again = formulator.reconsider(formulation, f"the problem has no solution: {result.message}")
            if again is None:
                break
            formulation = _with_rules(again, rules)
        else:
            kinds = {finding.kind for finding in formulation.warnings}
            is_proved = formulation.problem and kinds & _PROOFS and "misread-goal" not in kinds
            result = Result(
                Status.UNSOLVABLE if is_proved else Status.NOT_UNDERSTOOD, message=formulation.message
            )
    except OutOfTime:
        result = Result(Status.TIMEOUT, message="the task was not understood in time")
    result = replace(
        result,
        problem=formulation.problem,
        warnings=tuple(dict.fromkeys([*formulation.warnings, *result.warnings])),
        events=tuple(budget.journal.events),
        formulation=formulation,
    )
    if result.status != Status.UNSOLVABLE:
        return result
    return explained(result, budget, formulator.task.folder)


def formulate(
    request: str,
    scene: SceneLike | None = None,
    *,
    domain: DomainLike,
    model: ModelLike | None = None,
    timeout: float | None = None,
    **options: Unpack[Options],
) -> Formulation:
    """Understand a request as `plan` does, and stop at the problem."""
    budget = Budget(timeout)
    try:
        formulation = start(request or "", scene, domain, resolve(model), budget, options).formulate()
    except OutOfTime:
        formulation = Formulation(None, "the task was not understood in time")
    return replace(_with_rules(formulation, _rules(options)), events=tuple(budget.journal.events))


def start(
    request: str | None,
    scene: SceneLike | None,
    domain: DomainLike,
    model: Model,
    budget: Budget,
    options: Options,
) -> Formulator:
    """What formulates the task; or, with no request, the scene alone."""
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {', '.join(map(repr, unknown))}")
    strategy, repairs = options.get("strategy"), options.get("repairs", 4)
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
    return Formulator(task, model, budget, strategy, repairs, options.get("ask"), options.get("embedder"))


def _rules(options: Options) -> list[str | Constraint]:
    given = options.get("constraints", ())
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def _with_rules(formulation: Formulation, rules: list[str | Constraint]) -> Formulation:
    """They are read last, as they may name objects that only the words bring."""
    if not rules or formulation.problem is None:
        return formulation
    return replace(formulation, problem=constrained(formulation.problem, rules))


def _planner(model: Model, race: bool) -> Planner:
    """Symbols first, as they are far faster; the model's subgoals and plans if they give up."""
    exact = FastDownward() if packaged_driver() else Search()
    with_model = Decompose(Route(exact, MCTS(model)), model=model, fallback=False)
    return Route(default_planner(race), with_model, share=1)
