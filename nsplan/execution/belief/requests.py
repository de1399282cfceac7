"""Reads requests and scenes, in PDDL or in words, against what is believed."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from typing import NamedTuple, TypeVar

from nsplan.analysis.structure.completion import Occupancy
from nsplan.budget import Budget
from nsplan.domains import DomainFolder
from nsplan.errors import FindingKind, PDDLError
from nsplan.events import Meter
from nsplan.execution.belief.belief import Belief
from nsplan.execution.belief.orders import Order, Request
from nsplan.execution.belief.timed_facts import is_timed, timed_literal
from nsplan.execution.record.ending import Ending, EpisodeEnded
from nsplan.execution.record.recorder import Recorder
from nsplan.execution.robot.waiting import attended, settled, stoppable
from nsplan.execution.robot.world import Observation
from nsplan.language.asking import fragment
from nsplan.language.exact.reader import read_exactly
from nsplan.language.formulation import Formulation, Origin
from nsplan.language.formulator import Formulator
from nsplan.language.objectives import Objective, own_metric
from nsplan.language.orders import Dropped, dropped_work
from nsplan.language.scenes import SceneLike, read_scene
from nsplan.models import ModelLike, resolve
from nsplan.pddl import And, Atom, Constraint, Formula, Problem, parse_condition
from nsplan.pddl.model.domain import TOTAL_COST
from nsplan.pddl.model.formulas import conjuncts, value_text
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.pddl.model.names import Names
from nsplan.pipeline import Options, make_formulator
from nsplan.solving import parsed_rules
from nsplan.understanding.answers import NO, YES, Ask, Exchange, ask_until_understood, short_answer
from nsplan.understanding.interpreter import Interpreter
from nsplan.understanding.trials import Trials

T = TypeVar("T")

# These errors are about the state, not the words: something unseen may still bring the goal in reach.
_READ_RIGHTLY = (FindingKind.UNREACHABLE, FindingKind.BROKEN_CONSTRAINT)
_CARRIED_OVER = Origin("inference", "what was known before and the steps since give it")


class _Outdated(NamedTuple):
    facts: set[Atom]
    values: dict[Atom, float]


class NotUnderstood(EpisodeEnded):
    """`rules` are those that could be read all the same, and `formulation` is how far the reading got."""

    def __init__(
        self, reason: str, rules: Iterable[Constraint] = (), formulation: Formulation | None = None
    ) -> None:
        super().__init__(Ending.NOT_UNDERSTOOD, reason)
        self.rules, self.formulation = tuple(rules), formulation


class WordReader:
    """With `confirm`, a person is asked any question, and is shown each reading before anything moves."""

    def __init__(
        self,
        belief: Belief,
        folder: DomainFolder,
        model: ModelLike | None,
        options: Options,
        recorder: Recorder,
        budget: Budget,
        confirm: Ask | None = None,
    ) -> None:
        self._belief, self.folder, self._model, self._options = belief, folder, model, options
        self._recorder, self._budget, self._confirm = recorder, budget, confirm
        self.may_ask = confirm is not None
        self._asked: Ask | None = options.get("ask") or confirm

    def condition(self, condition: Formula | str) -> Formula:
        """A condition in PDDL, checked against the objects that are known now."""
        return parse_condition(self._belief.state.problem, str(condition))

    def request(
        self,
        words: Formula | str,
        scene: SceneLike | None = None,
        facts: Sequence[Atom | str] = (),
        rules: Iterable[str | Constraint] = (),
        answered: Sequence[Exchange] = (),
        is_scene_old: bool = False,
    ) -> Request:
        """What PDDL or words ask for, with what the caller adds. It may raise `NotUnderstood`.

        `answered` has the questions that these words have already raised, with their answers. An old scene
        was given with an earlier request, so the world may have changed since.
        """
        rules, timed, facts = list(rules), list(filter(is_timed, facts)), list(filterfalse(is_timed, facts))
        is_pddl = not isinstance(words, str) or words.lstrip().startswith("(")
        request, problem = Request(None), self._belief.state.problem
        if not is_pddl or scene is not None or facts:
            outdated = self._outdated(None if is_scene_old else scene, facts)
            text = None if is_pddl else str(words)
            formulation = self._formulate(text, scene, facts, rules, answered, outdated)
            problem = self._trusted(formulation)
            request = self._news(problem, formulation, outdated, read_scene(scene).text * is_scene_old)
        if is_pddl:
            if self._belief.is_partial and (unseen := _unseen_names(problem, str(words))):
                request = replace(request, objects={**request.objects, **unseen})
                problem = replace(problem, objects={**problem.objects, **unseen})
            try:
                request = replace(request, goal=parse_condition(problem, str(words)))
            except PDDLError as error:
                raise NotUnderstood(str(error)) from None
        request = replace(request, timed_facts=tuple(timed_literal(problem, fact) for fact in timed))
        # The caller's rules are read last, as they may name objects that only the words bring.
        given = parsed_rules(problem, rules)
        return replace(request, rules=tuple(dict.fromkeys([*request.rules, *given])), given_rules=given)

    def dropped_by(self, order: Order, request: Request | None) -> Dropped:
        """What of the work under way this order ends. It may raise `NotUnderstood`.

        With no `request`, the words gave no goal, and may only call something off.
        """
        running, parts = self._belief.orders.open, set(conjuncts((request and request.goal) or And()))
        if all(other.goal is not None and parts.issuperset(conjuncts(other.goal)) for other in running):
            return Dropped()
        if request and not (request.formulation and request.formulation.is_by_model):
            # PDDL and a domain's phrases have no word for it, so it goes by how the order came.
            return Dropped(range(len(running)) if order.is_from_world else ())
        said, spellings = [_said(other) for other in running], self._belief.state.problem.spellings
        ask = partial(dropped_work, resolve(self._model), str(order.words), said, spellings, self._budget)
        dropped = self._in_time(ask) or Dropped(is_unclear=order.is_from_world)
        if not (dropped.is_unclear and request):
            return dropped
        return Dropped([n for n, other in enumerate(running) if self._is_called_off(other, order)])

    def _is_called_off(self, other: Order, by: Order) -> bool:
        question = f'Should I still carry out "{other.words}", as well as "{by.words}"?'
        if (answer := short_answer(self._answer(question)) if self._asked else "") not in (YES, NO):
            raise NotUnderstood(f"it is unclear whether this adds to the work under way. {question}")
        return answer == NO

    def plain_rules(self, words: str) -> tuple[Constraint, ...]:
        """The rules in a request that can be read without a model."""
        draft = read_exactly(self._formulator(words, None, {"facts": self._known()}).task).draft
        return tuple(draft.rules) if draft.objects.keys() <= self._belief.objects.keys() else ()

    def scene(self, seen: Observation) -> tuple[Observation, Collection[Atom]]:
        """The facts and objects in a world's text or picture, and the facts that it denies."""
        formulation = self._in_time(
            lambda: self._formulator(None, seen.text, {"image": seen.image}).formulate()
        )
        for doubt in formulation.doubts:
            self._recorder.note("warning", doubt.message)
        if formulation.problem is None:
            raise NotUnderstood(f"the world's observation could not be read: {formulation.message}")
        is_first = not any(self._belief.state.facts) and seen.covers is None
        facts = [
            str(f) for f, origin in formulation.origins.items() if is_first or origin.source != "inference"
        ]
        said = [term for term, origin in formulation.number_origins.items() if origin.source != "model"]
        numbers = [value_text(term, formulation.problem.values[term]) for term in said]
        return Observation([*facts, *numbers], objects=formulation.problem.objects), formulation._denied

    def _outdated(self, scene: SceneLike | None, facts: Sequence[Atom | str]) -> _Outdated:
        """What is only remembered, and is now given otherwise."""
        belief, state = self._belief, self._belief.state
        if scene is None and not facts:
            return _Outdated(set(), {})
        given = self._in_time(lambda: self._formulator("given", scene, {"facts": facts})).task
        news = belief.facts.left_open(given.facts).difference(state.state())
        taken = Occupancy(belief.facts.regularities, news)
        unsaid = state.state().difference(given.facts)
        ruled_out = [atom for atom in unsaid if atom in given.denied or not taken.admits(atom)]
        old = {term: state.values.get(term, value) for term, value in given.values.items()}
        return _Outdated(
            belief.facts.left_open(ruled_out),
            {t: value for t, value in old.items() if value != given.values[t] and belief.is_number_open(t)},
        )

    def _formulate(
        self,
        words: str | None,
        scene: SceneLike | None,
        facts: Sequence[Atom | str],
        rules: Sequence[str | Constraint],
        answered: Sequence[Exchange],
        outdated: _Outdated,
    ) -> Formulation:
        belief, known = self._belief, self._known(facts, outdated)
        with Meter().running() as meter:
            formulator = self._in_time(lambda: self._formulator(words, scene, {"facts": known}))
            interpreter = Interpreter(formulator, Trials(self._budget, rules), will_act=True)
            formulation = self._understood(interpreter, answered)
        origins = {
            term: Origin("world") if term in belief.measured else _CARRIED_OVER
            for term in belief.state.values
            if term not in outdated.values
        }
        seen: dict[Formula, Origin] = {
            fact: Origin("world")
            for fact in formulation.origins
            if isinstance(fact, Atom)
            and belief.state.holds(fact)
            and (not belief.orders.accepted or belief.is_observed(fact.predicate))
        }
        formulation = replace(
            formulation,
            origins=FrozenDict({**formulation.origins, **seen}),
            number_origins=FrozenDict({**formulation.number_origins, **origins}),
            usage=meter.usage,
        )
        self._recorder.formulation = formulation
        return formulation

    def _known(self, given: Sequence[Atom | str] = (), outdated: _Outdated | None = None) -> list[Atom | str]:
        """Of two values for one number, the later counts."""
        state, (facts, values) = self._belief.state, outdated or _Outdated(set(), {})
        return [
            *sorted(state.state() - facts),
            *given,
            *(value_text(term, value) for term, value in state.values.items() if term not in values),
        ]

    def _understood(self, interpreter: Interpreter, answered: Sequence[Exchange]) -> Formulation:
        def go_on(*exchanges: Exchange) -> Formulation | None:
            return self._in_time(lambda: interpreter.go_on(*exchanges))

        def after(exchange: Exchange) -> Formulation | None:
            reading = go_on(exchange)
            if reading is None and self._asked is self._confirm and short_answer(exchange[1]) in ("", NO):
                self._recorder.formulation = exchange[0]
                raise EpisodeEnded(Ending.DECLINED, f"the reading was not confirmed: {exchange[1]!r}")
            return reading

        reading = (go_on(*answered) or answered[-1][0]) if answered else self._in_time(interpreter.read)
        return ask_until_understood(reading, self._answer if self._asked else None, after)

    def _answer(self, question: str) -> object:
        self._recorder.note("question", question)
        return attended(lambda: self._asked and settled(self._asked(question)), self._budget)

    def _in_time(self, read: Callable[[], T]) -> T:
        found = stoppable(read, self._budget)
        self._budget.check()  # A reading that ran out of time is not an empty one.
        return found

    def _formulator(self, words: str | None, scene: SceneLike | None, options: Options) -> Formulator:
        given = self._options.get("objects", ())
        objects = (
            given
            if isinstance(given, Mapping)
            else dict.fromkeys([given] if isinstance(given, str) else given, "")
        )
        known: Options = {**self._options, **options, "objects": {**objects, **self._belief.objects}}
        if running := [fragment("under_way", order=_said(order)) for order in self._belief.orders.open]:
            known["history"] = [*known.get("history", ()), *running]
        formulator = make_formulator(words, scene, self.folder, resolve(self._model), self._budget, known)
        is_partial = self._belief.is_partial
        return replace(formulator, task=replace(formulator.task, is_partial=is_partial))

    def _trusted(self, formulation: Formulation) -> Problem:
        problem, known = formulation.problem, self._belief.objects.keys()
        rules = formulation.rule_origins if problem and problem.objects.keys() <= known else ()
        errors = {finding.kind for finding in formulation.warnings if finding.severity == "error"}
        if problem is None or errors.difference(_READ_RIGHTLY) or formulation.question or formulation.doubts:
            raise NotUnderstood(formulation.message, rules, formulation)
        return problem

    def _news(
        self, problem: Problem, formulation: Formulation, outdated: _Outdated, old_scene: str
    ) -> Request:
        """The words may describe what the world does not report, such as which rooms are connected."""
        belief, state = self._belief, self._belief.state

        unknown = [atom for atom in problem.sorted_init if atom not in state.facts]
        unseen, old_letters = belief.facts.left_open(unknown), _letters(old_scene)

        def is_narrower(name: str, kind: str) -> bool:
            known = belief.objects.get(name)
            return known is None or (kind != known and belief.domain.fits(kind, [known]))

        def is_news(atom: Atom) -> bool:
            origin = formulation.origins[atom]
            is_old = origin.source == "sentence" and _letters(origin.text) in old_letters
            if is_old and belief.is_observed(atom.predicate):
                return False
            return not belief.has_seen or (origin.source in ("sentence", "caller") and atom in unseen)

        return Request(
            problem.goal,
            tuple(formulation.rule_origins),
            {name: kind for name, kind in problem.objects.items() if is_narrower(name, kind)},
            tuple(filter(is_news, unknown)),
            {
                term: value
                for term, value in problem.values.items()
                if (term not in state.values or term in outdated.values) and term.predicate != TOTAL_COST
            },
            formulation,
            objectives=tuple(formulation.objective_origins) or _least_cost(problem),
            old_facts=tuple(sorted(outdated.facts)),
            old_values=outdated.values,
        )


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text).lower()


def _least_cost(problem: Problem) -> tuple[Objective, ...]:
    """Where the words give the actions' costs, those count."""
    return (Objective(metric, 2),) if (metric := own_metric(problem)) else ()


def _said(order: Order) -> str:
    words = str(order.words)
    return words if words == str(order.goal) else f"{words} (read as {order.goal})"


def _unseen_names(problem: Problem, condition: str) -> dict[str, str]:
    """The unknown objects that a condition names, each with the type that its place asks for."""
    predicates, found = Names("predicate", problem.domain.predicates), dict[str, str]()
    for head, *args in (text.split() or [""] for text in re.findall(r"\(([^()]*)\)", condition)):
        parameters = problem.domain.predicates.get(predicates.find(head) or "", ())
        for name, (_, types) in zip(map(str.lower, args), parameters, strict=False):
            is_new = name not in problem.spellings and re.fullmatch(r"\w[\w.-]*", name)
            if is_new and (name not in found or problem.domain.fits(types[0], [found[name]])):
                found[name] = types[0]
    return found
