"""The one belief: what is taken to be true, what is asked for, and what is under way."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from numbers import Real
from typing import Any

from nsplan.domains import DomainFolder
from nsplan.errors import InputError
from nsplan.execution.belief.bans import Bans
from nsplan.execution.belief.discrepancy import Discrepancy, differs
from nsplan.execution.belief.drift import Drift
from nsplan.execution.belief.facts import BelievedFacts, Coverage
from nsplan.execution.belief.inherited import InheritedStates
from nsplan.execution.belief.moves import Move
from nsplan.execution.belief.orders import Order, Orders, Request, for_each_object
from nsplan.execution.belief.prediction import Changes, Prediction
from nsplan.execution.belief.reports import ReportReader
from nsplan.execution.belief.under_way import UnderWay
from nsplan.execution.belief.viewpoints import Viewpoints
from nsplan.execution.robot.world import Observation
from nsplan.language.objectives import own_metric, with_objectives
from nsplan.pddl import And, Atom, Constraint, Domain, Forall, Formula, Problem, Step
from nsplan.pddl.model.domain import TOTAL_COST
from nsplan.pddl.model.objective import settled
from nsplan.pddl.reading.costs import counting_cost
from nsplan.pddl.state.overlaps import Change
from nsplan.pddl.state.tracked import TrackedState
from nsplan.planners.costs import plan_cost

_COST = Atom(TOTAL_COST)


def blank_problem(folder: DomainFolder) -> Problem:
    """What is known before the first observation: the domain's constants and rules, and no more."""
    domain = folder.domain
    blank = Problem("task", domain, domain.constants, frozenset(), And())
    return replace(blank, constraints=domain.constraints, preferences=domain.preferences)


class Belief:
    """It outlasts an episode: a resumed one, and the next turn of a conversation, go on with it.

    `state` has a move's effects once they are observed. Until then, what the move touches stays as it was,
    or as its start left it, so that no step is credited with another's work. `update` takes each look, and
    `conclude` ends a round.
    """

    def __init__(self, problem: Problem) -> None:
        self.state = TrackedState(problem)
        self.facts, self.reader = BelievedFacts(self.state), ReportReader(self.state)
        self.drift, self.bans = Drift(self.domain), Bans()
        self.moves: list[Move] = []
        self.has_seen = False
        """Whether the world has ever shown its state, rather than only said how steps went."""
        self.measured: set[Atom] = set()
        """The numbers that the world has reported."""
        self._just_measured: set[Atom] = set()
        self.viewpoints = Viewpoints()
        self.orders, self.under_way = Orders(self.state), UnderWay(self.state)
        self.inherited = InheritedStates(self.state)
        self.standing: set[Constraint] = set()
        """The rules that a conversation holds every request to."""
        self.never_kept: set[Constraint] = set()
        """The rules from this task's words that did not hold when they were said. They do not stand."""
        self.withdrawn: dict[str, float] = {}
        """The objects that are out of the work, and since when."""
        self.to_withdraw: list[str] = []
        self.stranded: dict[Step, Change] = {}
        """The steps that failed midway, with what each still holds."""
        self.postponed: set[Formula] = set()
        """What rules with times ask for, and only a search can bring in reach."""
        self.began_at: float | None = None
        """The time of the present task's first look."""
        self._own_metric = own_metric(problem)
        self._last_heard: object = None
        self._hears_changes = False
        self._sensed: set[str] | None = None
        self._clock_at_start: float | None = None
        self._planned_time: float = 0
        # The cost counter is kept apart, and so costs the planners nothing, until a goal or a rule reads it.
        self._cost = problem.values.get(_COST, 0)
        # What was reported of the facts and numbers that a move touches, until that move is observed.
        self._held_facts: Changes = {}
        self._held_numbers: dict[Atom, float] = {}
        self._start_round()

    @property
    def domain(self) -> Domain:
        return self.state.problem.domain

    @property
    def objects(self) -> Mapping[str, str]:
        return self.state.problem.objects

    @property
    def goal(self) -> Formula | None:
        return self.orders.goal

    @property
    def elapsed(self) -> float:
        return self.state.now - (self.began_at or 0)

    @property
    def has_clock(self) -> bool:
        """Whether the world says what time it is."""
        return self._clock_at_start is not None

    @property
    def is_partial(self) -> bool:
        """Whether the world has said that it shows only a part of itself."""
        return bool(self.viewpoints) or self.facts.covered is not None

    def is_observed(self, predicate: str) -> bool:
        """Whether the world's looks say which facts of this changing predicate are true."""
        is_sensed = self._sensed is None or predicate in self._sensed
        return self.has_seen and is_sensed and predicate in self.domain.fluents

    def is_number_open(self, term: Atom) -> bool:
        """Whether the user's word on it counts: the world has never reported it, or has lost sight of it."""
        is_unseen = term not in self._just_measured and self.facts.is_out_of_sight(term)
        return term not in self.measured or is_unseen

    def may_measure(self, function: str) -> bool:
        """A world that reports only changes says nothing of a number until that changes."""
        return self._hears_changes or any(term.predicate == function for term in self.measured)

    def problem(self, goal: Formula, is_final: bool = True) -> Problem:
        """The problem of reaching this goal from here. Only a final goal must leave no rule unfinished."""
        rest = self.state.rest()
        rules = [rule for rule in rest.constraints if is_final or not self.can_wait(rule)]
        if not is_final and rest.preferences:
            bans = (wish for wish in rest.preferences if not any(r.meaning.is_owed for r in wish.rules))
            rest = replace(rest, preferences=tuple(bans))
            rest = replace(rest, metric=settled(rest, {}))
        return replace(rest, goal=goal, constraints=tuple(rules))

    def can_wait(self, rule: Constraint) -> bool:
        """Whether a plan for something other than the goal may leave it unfinished. Its clock runs on."""
        return rule.conditions[-1] in self.postponed if rule.times else rule.meaning.is_owed_at_end

    # Requests.

    def hear(self, goal: Formula | str | None) -> None:
        """A world may pass a goal on once, or at every look."""
        if goal is not None and goal != self._last_heard:
            self.orders.receive(Order(goal, is_from_world=True, since=self.state.now))
            self._last_heard = goal

    def accept(self, order: Order, request: Request) -> None:
        """Take a goal and its rules together."""
        self.reader.declare(request.objects)
        self.facts.tell(request.facts, request.old_facts)
        for term, value in request.values.items():
            self.state.assign(term, value)
        said = request.formulation.rule_origins if request.formulation else {}
        self.inherited.note(rule for rule in said if rule not in request.given_rules)
        self.never_kept.update(r for r in said if not all(map(self._holds_now, self.inherited.in_force(r))))
        rules = (self.inherited.in_force(rule) if rule in said else [rule] for rule in request.rules)
        request = replace(request, rules=tuple(dict.fromkeys(chain(*rules, request.given_rules))))
        if self.is_partial:
            asked = (*request.rules, *(() if self.orders.accepted else self.state.problem.constraints))
            implied = (each for rule in asked for each in for_each_object(rule))
            request = replace(request, rules=tuple(dict.fromkeys([*request.rules, *implied])))
        self.orders.add(order, request)
        if order.objectives:
            self.reprice()
        self.add_rules(())

    def _holds_now(self, rule: Constraint) -> bool:
        return not rule.meaning.is_invariant or self.state.holds(Forall(rule.variables, rule.conditions[0]))

    def reprice(self) -> None:
        """Make the metric that of the open orders' objectives."""
        problem = self.state.problem
        objectives = [objective for order in self.orders.open for objective in order.objectives]
        priced = with_objectives(replace(problem, metric=self._own_metric, minimize_cost=False), objectives)
        self._adopt(replace(priced, preferences=problem.preferences))

    def _adopt(self, problem: Problem) -> None:
        """Its domain may be one in which the cost is a number like any other."""
        is_counting = problem.domain is not self.domain
        self.state.adopt(problem)
        if is_counting:
            self.state.assign(_COST, self._cost)
            self.drift = Drift(self.domain)

    def add_rules(self, rules: Iterable[Constraint]) -> None:
        self.state.add_rules(rules)
        asked = replace(self.state.problem, goal=self.goal or And())
        if (counting := counting_cost(asked)) is not asked:
            self._adopt(counting)
        self.state.follow_rules()
        self._start_round()

    def end_task(self) -> None:
        """Drop the goal, the rules and the bans. What was said of the world stays, if it was confirmed."""
        state = self.state
        for order in self.orders.open:
            if not order.is_confirmed:
                self.unsay(order)
        self.orders, self.bans, self.began_at = Orders(state), Bans(), None
        self.inherited.forget_ended()
        state.drop_rules()
        self.postponed.clear()
        self.never_kept.clear()
        state.add_rules(self.domain.constraints)
        state.add_preferences(self.domain.preferences)
        self.reprice()
        self.to_withdraw, self.withdrawn = [*self.withdrawn, *self.to_withdraw], {}
        for move in self.moves:
            move.expected = move.expected._replace(rules_during={}, rules_after={}, wishes_during={})

    def unsay(self, order: Order) -> None:
        """Forget what an order that was not confirmed said of the world."""
        state, request = self.state, order.request
        state.expect((), instead_of=order.timed_facts)
        still_open = self.facts.left_open([*request.facts, *request.old_facts])
        self.facts.tell(
            [atom for atom in request.old_facts if atom in still_open],
            [atom for atom in request.facts if atom in still_open],
        )
        for term in filter(self.is_number_open, request.values):
            state.assign(term, request.old_values.get(term))
        unused = request.objects.keys() - {
            name for atom in (*state.state(), *state.values) for name in atom.args
        }
        state.declare({name: kind for name, kind in self.objects.items() if name not in unused})
        self.reader = ReportReader(state)

    # Steps under way.

    def unfold(self, move: Move) -> None:
        """Give the state the start of a running step. What the world last showed is kept apart."""
        self.under_way.unfold(move)
        self._hold({atom: not truth for atom, truth in self.under_way.done_by(move).facts.items()})
        self.state.follow_rules()
        self._start_round()

    def fold(self, move: Move) -> None:
        """For a step that has ended, just before the look that shows what came of it."""
        if move.start is None:
            return
        self._hold(self.under_way.done_by(move).facts)
        self.under_way.fold(move)
        if not self._hears_changes:
            # A look that does not reach these must not bring an earlier one's view of them back.
            self._held_facts = {a: t for a, t in self._held_facts.items() if a not in move.expected.touched}
        self._start_round()

    def note_stranded(self, step: Step, held: Change) -> None:
        """For a step that has failed: keep what the look shows it to hold still."""
        facts, before = self.state.facts_since(0), self.state.numbers_since(0)
        changes = {term: self.state.values[term] - (old or 0) for term, old in before.items()}
        held.facts = {atom: truth for atom, truth in held.facts.items() if facts.get(atom) == truth}
        for term in [term for term, amount in held.amounts.items() if differs(changes.get(term), amount)]:
            del held.amounts[term]
        if held.facts or held.amounts:
            self.stranded[step] = held

    def rewind(self, held: Change) -> None:
        """Have a step that failed midway stand before its start again."""
        self._hold(held.facts)
        held.take_back(self.state)
        self._start_round()

    def _hold(self, shown: Mapping[Atom, bool]) -> None:
        self._held_facts = {
            a: t for a, t in shown.items() if self.is_observed(a.predicate)
        } | self._held_facts

    @property
    def shown_otherwise(self) -> Mapping[Atom, bool]:
        """The facts that running steps touch, and that the last look showed other than they are believed."""
        return self._held_facts

    @property
    def readings_midway(self) -> Mapping[Atom, float]:
        """The last readings of the numbers that running steps change."""
        return self._held_numbers

    # Observations.

    def update(
        self, seen: Observation, move: Move | None = None, denied: Collection[Atom] | None = None
    ) -> None:
        """Take in a look. Where it does not reach, the move that has ended has its expected effects.

        If the facts were read from words or a picture, `denied` has those that were said to be false.
        """
        self.viewpoints.offer(seen.unexplored)
        self.has_seen |= seen.facts is not None or seen.changes is not None
        self._hears_changes |= seen.changes is not None
        self.reader.declare(seen.objects or {})
        expected = Prediction()
        if move and not move.is_presumed:
            expected = move.expected if move.outcome is None or move.outcome.ok else move.expected.failed()
            move.is_presumed = True
        others = [other.expected for other in self.moves if other is not move]
        self._advance_clock(expected.end, seen.time, min((o.end for o in others if not move), default=0))
        self.hear(seen.goal)
        named = self.reader.names(seen.withdrawn, "objects to withdraw")
        self.to_withdraw += [name for name in named if name not in (*self.withdrawn, *self.to_withdraw)]
        self._presume(expected, others, with_facts=seen.changes is None)
        in_flux = {atom: atom in self.state.facts for other in others for atom in other.touched}
        readings = self._take_facts(seen, denied)
        numbers, self._just_measured = self._held_numbers | readings, set(readings)
        self._held_facts = {
            atom: not was for atom, was in in_flux.items() if (atom in self.state.facts) != was
        }
        self.facts.change(in_flux)
        self._held_numbers = {t: numbers.pop(t) for other in others for t in other.numbers if t in numbers}
        self._take_numbers(numbers | self.under_way.corrections(self._held_numbers))

    def _advance_clock(self, expected: float, clock: float | None, next_end: float) -> None:
        """Move on to the world's time, or else the expected one. Any time until `next_end` is as planned."""
        now = self._planned_time = max(self._planned_time, expected)
        if clock is not None:
            if not isinstance(clock, Real) or not math.isfinite(clock):
                raise InputError(f"the world's time is a number, not {clock!r}")
            if self._clock_at_start is None:
                self._clock_at_start = clock - now
            now = float(clock - self._clock_at_start)
            self._planned_time = max(self._planned_time, min(now, next_end))
        self.under_way.flow(max(0, now - self.state.now))
        self.state.set_clock(max(self.state.now, now))

    def _presume(self, expected: Prediction, others: list[Prediction], with_facts: bool) -> None:
        """What another running step touches too, no look can vouch for."""
        facts = expected.facts.items()
        self.facts.change({a: t for a, t in facts if with_facts or any(a in o.touched for o in others)})
        for term, (before, after) in expected.numbers.items():
            # Another step that ran meanwhile may have added to the same number.
            now = self.state.values.get(term)
            self.state.assign(term, after if before is None or now is None else after + (now - before))

    def _take_facts(self, seen: Observation, denied: Collection[Atom] | None) -> dict[Atom, float]:
        """Gives the numbers that are among them."""
        reader = self.reader
        self.facts.change(self._held_facts)
        if seen.changes is not None:
            changes: Mapping[Any, bool] = seen.changes
            facts = {fact: bool(truth) for fact, truth in changes.items() if not reader.is_number(fact)}
            self.facts.hear(dict(zip(reader.atoms(facts), facts.values(), strict=True)))
            return reader.numbers(fact for fact, truth in changes.items() if truth and fact not in facts)
        if seen.facts is None:
            return {}
        listed: list[Any] = [seen.facts] if isinstance(seen.facts, str | Atom) else list(seen.facts)
        atoms = reader.atoms(fact for fact in listed if not reader.is_number(fact))
        self._sensed = None if seen.sensed is None else set(map(reader.predicate, seen.sensed))
        covers = None if seen.covers is None else set(reader.names(seen.covers, "world's covers"))
        self.facts.merge(
            atoms, Coverage(self._sensed, covers, tuple(seen.hidden), denied is not None, denied or ())
        )
        return reader.numbers(str(fact) for fact in listed if reader.is_number(fact))

    def _take_numbers(self, numbers: Mapping[Atom, float]) -> None:
        self.measured.update(numbers)
        for term, value in numbers.items():
            if term == _COST and TOTAL_COST not in self.domain.numeric_fluents:
                self._cost = value
            elif differs(believed := self.state.values.get(term), value):
                self._expected_numbers.setdefault(term, believed)
                self.state.assign(term, value)

    def shows(self, expected: Prediction) -> bool:
        """Whether the expected facts hold, and no number that should have changed is as it was."""
        if any((atom in self.state.facts) != truth for atom, truth in expected.facts.items()):
            return False
        return all(self.moved(expected).values())

    def moved(self, expected: Prediction) -> dict[Atom, bool]:
        """For each number that should have changed, whether it has in this round."""
        before, values = self.state.numbers_since(0), self.state.values
        return {
            term: term in before and differs(before[term], values[term])
            for term, (old, new) in expected.numbers.items()
            if differs(old, new)
        }

    def has_numbers(self, expected: Prediction) -> bool:
        return not any(
            differs(self.state.values.get(term), new) for term, (_, new) in expected.numbers.items()
        )

    def learn_drift(self, move: Move) -> None:
        """From the numbers that no other step has changed meanwhile."""
        earlier = self.state.numbers_since(0)
        shared = {term for other in self.moves if other is not move for term in other.expected.numbers}
        for term, (before, after) in move.expected.numbers.items():
            if before is not None and earlier.get(term) == before and term not in shared:
                self.drift.learn(term, before, after, self.state.values[term])

    def follow_rules(self, taken: Prediction | None) -> None:
        """Show the rules the state just observed, after those that the move passed through.

        After a surprise, the state that was expected may have come about unseen. It counts where it adds
        to what the rules ask, and not where it would fulfil one.
        """
        state, rules = self.state, self.state.rules
        owed = {}
        if taken and taken.rules_after and state.facts_since(0) != taken.facts:
            mark = rules.mark()
            rules.adopt(taken.rules_after)
            state.follow_rules()
            owed = {number: rules.rest_of(number) for number in taken.rules_after}
            rules.back_to(mark)
        rules.adopt(taken.rules_during if taken else {})
        if taken:
            state.preferences.adopt(taken.wishes_during)
            state.preferences.add_violations(taken.violations)
        state.follow_rules()
        rules.adopt(owed, as_well=True)

    def conclude(self, move: Move | None, is_done: bool) -> Discrepancy:
        """End a round of looks, and give what they showed besides the effects of a step that is done."""
        state, explained = self.state, move.expected.facts if move and is_done else {}
        if move:
            self.moves.remove(move)
            self.under_way.overrule(explained)
            self.stranded = {
                step: held
                for step, held in self.stranded.items()
                if not (is_done and move.expected.touched.intersection(held.facts))
            }
            if move.step and is_done and _COST not in self.measured:
                self._cost += plan_cost(state.problem, [move.step])
        is_off_schedule = differs(self._planned_time, state.now) and (
            self._did_time_matter or state.does_time_matter
        )
        discrepancy = Discrepancy(
            {atom: truth for atom, truth in state.facts_since(0).items() if explained.get(atom) != truth},
            {
                t: state.values[t]
                for t, was in self._expected_numbers.items()
                if differs(was, state.values[t])
            },
            self._objects_before is not self.objects and self._objects_before != self.objects,
            state.now if is_off_schedule else None,
        )
        self._start_round()
        return discrepancy

    def _start_round(self) -> None:
        self.state.forget_past()
        self._objects_before = self.objects
        self._planned_time = self.state.now
        self._did_time_matter = self.state.does_time_matter
        # What was believed of each number before a look corrected it.
        self._expected_numbers: dict[Atom, float | None] = {}
