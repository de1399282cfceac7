"""A world for any PDDL problem, with seeded trouble."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from random import Random
from typing import Any, Literal

from nsplan.domains import folder_of
from nsplan.errors import InputError
from nsplan.execution.robot.clock import SimulatedClock, current_sleeper
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.world import Observation
from nsplan.language.vocabulary import Vocabulary
from nsplan.pddl import Atom, Problem, Step, parse_condition
from nsplan.pddl.model.features import Feature
from nsplan.pddl.model.formulas import objects_in, value_text
from nsplan.pddl.model.names import Names
from nsplan.pddl.model.numeric import TOLERANCE
from nsplan.pddl.model.steps import precondition, resolve
from nsplan.pddl.plans.plan_reader import as_plan
from nsplan.pddl.reading.conversion import as_problem
from nsplan.pddl.reading.parser import parse_value
from nsplan.pddl.state.happenings import StepPoint
from nsplan.pddl.state.overlaps import Change, force
from nsplan.pddl.state.simulator import NUMBER
from nsplan.pddl.state.state import State
from nsplan.pddl.state.turns import begin, opened, take, wait_until
from nsplan.rewriting.margins import uses

_OUTSIDE_STEPS = 2
_MAX_CHOICES = 1000


class SymbolicWorld:
    """Starts in the problem's initial state, and follows its domain.

    A step has no effect with probability `slip`. After a step, with probability `interference`, someone else
    takes two random steps. `broken` names actions or objects with which every step fails, or is a test of a
    step. `hidden` maps an object to the condition under which it is first seen. `reports` says what an
    observation holds: "facts", their "changes", "text", or nothing, which leaves only the success "flags".
    A step uses up `drain` times as much of each number as its action says; `drain` may depend on the step.
    Steps that take time overlap if they are run at once, in simulated time.
    """

    is_simulation = True

    def __init__(
        self,
        problem: Problem,
        seed: int = 0,
        *,
        slip: float = 0.0,
        interference: float = 0.0,
        broken: Iterable[str] | Callable[[Step], bool] = (),
        hidden: Mapping[str, str] | None = None,
        reports: Literal["facts", "changes", "text", "flags"] = "facts",
        drain: float | Callable[[Step], float] = 1,
    ) -> None:
        if not (0 <= slip <= 1 and 0 <= interference <= 1):
            raise InputError("slip and interference are probabilities, from 0 to 1")
        if reports not in ("facts", "changes", "text", "flags") or (hidden and reports == "changes"):
            raise InputError("reports is 'facts', 'text', 'flags' or, with nothing hidden, 'changes'")
        if not callable(drain) and not (isinstance(drain, int | float) and 0 <= drain < math.inf):
            raise InputError(f"drain is a factor from 0 up, or a function that gives one, not {drain!r}")
        self.drain = drain
        self._start = problem = as_problem(problem)
        self.domain = folder_of(problem.domain)
        self.slip, self.interference, self.reports = slip, interference, reports
        self.broken = broken if callable(broken) else self._involving(broken)
        self._state, self._random, self._uses = opened(State(problem)), Random(seed), uses(problem.domain)
        self.clock = SimulatedClock() if problem.domain.durative_actions else None
        self._running: dict[StepPoint, Change] = {}
        self._spoiled: set[StepPoint] = set()
        # With several robots, steps and looks come from several threads.
        self._lock = threading.RLock()
        self._unseen = {
            self._name(name): parse_condition(problem, when) for name, when in (hidden or {}).items()
        }
        self._vocabulary = Vocabulary(self.domain) if reports == "text" else None

    @property
    def truth(self) -> Problem:
        """The problem from the present state, with nothing hidden."""
        return self._state.rest()

    @property
    def problem(self) -> Problem:
        """The problem from the present state, as far as it can be seen."""
        unseen, known = self._hidden(), self._known()
        truth = self.truth
        values = {term: value for term, value in truth.values.items() if known.keys() >= set(term.args)}
        return replace(truth, objects=known, init=frozenset(self._facts(unseen)), values=values)

    @property
    def solved(self) -> bool:
        """Whether the goal holds, with every constraint kept."""
        return self._state.achieves(self._start.goal)

    def observe(self) -> Observation:
        with self._lock:
            self._keep_time()
            return self._observation()

    def _observation(self) -> Observation:
        time = self._state.now if Feature.TIME in self._start.features else None
        if self.reports == "changes":
            trail = self._state.trail
            changes: dict[Any, bool] = {
                Atom(name, args): truth for name, args, truth in trail if name != NUMBER
            }
            if self._start.domain.functions:
                changes |= dict.fromkeys(self._readings(self._state.numbers_since(0)), True)
            self._state.forget_past()
            return Observation(changes=changes, time=time)
        if self.reports == "flags":
            return Observation()
        unseen, known = self._hidden(), self._known()
        seen = Observation(objects=known, hidden=[name for name in unseen if name in known], time=time)
        if self._vocabulary:
            return replace(
                seen, text=" ".join(f"{self._vocabulary.say(a)}." for a in sorted(self._facts(unseen)))
            )
        is_seen = set(unseen).isdisjoint
        readings = self._readings(
            filter(lambda t: is_seen(t.args), self._state.values if self._start.features else ())
        )
        return replace(seen, facts=[*self._facts(unseen), *readings])

    def step(self, step: Step) -> Outcome:
        step, state = resolve(self._start, step), self._state
        outcome = self._overlapping(step) if self.clock and current_sleeper.get() else None
        with self._lock:
            if outcome is None:
                self._keep_time()
                outcome = self._try(step)
                if not outcome.ok and (duration := state.start_of(step).duration):
                    wait_until(state, state.now + duration)
            state.follow_rules()
            self._keep_time()
            if self._random.random() < self.interference:
                self.interfere()
        return outcome

    def _overlapping(self, step: Step) -> Outcome | None:
        """For a step that takes time. One that fails or is cancelled gives back what its start took."""
        assert self.clock
        state = self._state
        with self._lock:
            self._keep_time()
            if not (start := state.start_of(step)).duration:
                return None
            with state.imagining():
                can_start = begin(state, start)
            if not can_start:
                return self._refusal(step)
            if not (self.broken(step) or self._random.random() < self.slip):
                self._running[start] = force(state, start)
                state.follow_rules()
        try:
            self.clock.sleep(start.duration)
        finally:
            with self._lock:
                has_worked = self._end(start)
        return Outcome(has_worked)

    def _end(self, start: StepPoint) -> bool:
        self._keep_time()
        state, end = self._state, self._state.end_of(start)
        if (done := self._running.pop(start, None)) is None:
            return False
        if state.now < end.time - TOLERANCE or start in self._spoiled or state.prepare([end]):
            state.running.remove(start)
            done.take_back(state)
            return False
        trail = len(state.trail)
        state.happen([end])
        before = {term: state.values[term] - amount for term, amount in done.amounts.items()}
        for term, old in state.numbers_since(trail).items():
            before[term] = (old or 0) - done.amounts.get(term, 0)
        self._use_more(start.step, before)
        return True

    def _keep_time(self) -> None:
        """Bring the state and the clock to the later of their times, and note the steps that cannot go on."""
        state = self._state
        while self.clock and state.now < self.clock.now:
            self._spoiled.update(
                s for c, starts in state.running.protected.items() if not state.holds(c) for s in starts
            )
            until = min(self.clock.now, state.next_literal)
            for start, done in self._running.items():
                for term, amount in done.add_flow(state, start, until - state.now).items():
                    state.assign(term, state.values[term] + amount)
            state.set_clock(until)
            state.follow_rules()
        if self.clock:
            self.clock.now = state.now

    def wait(self, duration: float) -> None:
        if self.clock:
            self.clock.sleep(duration)
            self._keep_time()
        else:
            wait_until(self._state, self._state.now + duration)
            self._state.follow_rules()

    def assign(self, reading: str) -> None:
        """Something other than a step sets a number, as in `(= (battery r1) 40)`."""
        if (found := parse_value(self._start, reading)) is None:
            raise InputError(f"a number is written as '(= (battery r1) 40)', not {reading!r}")
        self._state.assign(*found)
        self._state.follow_rules()

    def can_run(self, steps: Sequence[str]) -> bool:
        """Whether these steps could be taken from the present state. Nothing moves."""
        with suppress(InputError), self._state.imagining():
            return all(self._state.apply(resolve(self._start, step)) for step in as_plan(self._start, steps))
        return False

    def interfere(self, steps: str | Iterable[Step | str] | None = None) -> None:
        """Someone else takes these steps, or random ones."""
        if steps is None:
            self._interfere_at_random()
            return
        for step in as_plan(self._start, steps):
            if not self._state.apply(resolve(self._start, step)):
                raise InputError(f"{step} cannot be taken now")
            self._state.follow_rules()

    def _interfere_at_random(self) -> None:
        for _ in range(_OUTSIDE_STEPS):
            choices = [s for s in islice(self._state.applicable(), _MAX_CHOICES) if not self.broken(s)]
            if choices:
                self._state.apply(self._random.choice(choices))
                self._state.follow_rules()

    def _try(self, step: Step) -> Outcome:
        if self.broken(step) or self._random.random() < self.slip:
            return Outcome(False)
        trail = len(self._state.trail)
        if take(self._state, step):
            if self.drain != 1:
                self._use_more(step, self._state.numbers_since(trail))
            return Outcome()
        return self._refusal(step)

    def _refusal(self, step: Step) -> Outcome:
        unmet = self._state.unmet(precondition(self._start, step))
        return Outcome(
            False, f"it needs {' '.join(map(str, unmet))}" if unmet else "it cannot run to its end"
        )

    def _use_more(self, step: Step, before: Mapping[Atom, float | None]) -> None:
        factor = self.drain(step) if callable(self.drain) else self.drain
        for term, old in before.items():
            change = 0 if old is None else self._state.values[term] - old
            if (
                old is not None
                and change
                and self._uses.get(term.predicate) == ("increase" if change > 0 else "decrease")
            ):
                self._state.assign(term, old + factor * change)

    def _readings(self, terms: Iterable[Atom]) -> list[str]:
        return [value_text(term, self._state.values[term]) for term in terms]

    def _hidden(self) -> list[str]:
        self._unseen = {name: when for name, when in self._unseen.items() if not self._state.holds(when)}
        return list(self._unseen)

    def _known(self) -> Mapping[str, str]:
        """The objects that have been seen, or that the goal names."""
        unknown = self._unseen.keys() - objects_in(self._start.goal) if self._unseen else ()
        return {name: kind for name, kind in self._start.objects.items() if name not in unknown}

    def _facts(self, unseen: Iterable[str]) -> list[Atom]:
        is_seen = set(unseen).isdisjoint
        derived = self._start.domain.derived
        return [atom for atom in self._state.facts if is_seen(atom.args) and atom.predicate not in derived]

    def _name(self, word: str, others: Iterable[str] = ()) -> str:
        names = Names("name", [*self._start.objects, *others])
        if (name := names.find(word)) is None:
            raise InputError(names.unknown(word))
        return name

    def _involving(self, words: Iterable[str]) -> Callable[[Step], bool]:
        listed = [words] if isinstance(words, str) else words
        names = {self._name(word, self._start.domain.actions) for word in listed}
        return lambda step: step.name in names or not names.isdisjoint(step.args)
