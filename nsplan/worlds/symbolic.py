"""A world for any PDDL problem, with seeded trouble."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from random import Random
from typing import Literal

from nsplan.domains import folder_of
from nsplan.errors import InputError
from nsplan.execution.world import Observation, Outcome
from nsplan.language.vocabulary import Vocabulary
from nsplan.pddl import Atom, Problem, Step, parse_condition
from nsplan.pddl.foreign import as_problem
from nsplan.pddl.formulas import objects_in
from nsplan.pddl.names import Names
from nsplan.pddl.plan_reader import as_plan
from nsplan.pddl.simulator import Simulator
from nsplan.pddl.validator import precondition, resolve

_OUTSIDE_STEPS = 2
_MAX_CHOICES = 1000


class SymbolicWorld:
    """Starts in the problem's initial state, and follows its domain.

    A step has no effect with probability `slip`. After a step, with probability `interference`, someone else
    takes two random steps. `broken` names actions or objects with which every step fails, or is a test of a
    step. `hidden` maps an object to the condition under which it is first seen. `reports` says what an
    observation holds: "facts", their "changes", "text", or nothing, which leaves only the success "flags".
    """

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
    ) -> None:
        if not (0 <= slip <= 1 and 0 <= interference <= 1):
            raise InputError("slip and interference are probabilities, from 0 to 1")
        if reports not in ("facts", "changes", "text", "flags") or (hidden and reports == "changes"):
            raise InputError("reports is 'facts', 'text', 'flags' or, with nothing hidden, 'changes'")
        self._start = problem = as_problem(problem)
        self.domain = folder_of(problem.domain)
        self.slip, self.interference, self.reports = slip, interference, reports
        self.broken = broken if callable(broken) else self._involving(broken)
        self._simulator, self._random = Simulator(problem), Random(seed)
        self._unseen = {
            self._name(name): parse_condition(problem, when) for name, when in (hidden or {}).items()
        }
        self._vocabulary = Vocabulary(self.domain) if reports == "text" else None

    @property
    def truth(self) -> Problem:
        """The problem from the present state, with nothing hidden."""
        return replace(self._start, init=self._simulator.state())

    @property
    def problem(self) -> Problem:
        """The problem from the present state, as far as it can be seen."""
        unseen, known = self._hidden(), self._known()
        return replace(self._start, objects=known, init=frozenset(self._facts(unseen)))

    @property
    def solved(self) -> bool:
        return self._simulator.holds(self._start.goal)

    def observe(self) -> Observation:
        if self.reports == "changes":
            changes = {Atom(predicate, args): truth for predicate, args, truth in self._simulator.trail}
            self._simulator.trail.clear()
            return Observation(changes=changes)
        if self.reports == "flags":
            return Observation()
        unseen, known = self._hidden(), self._known()
        seen = Observation(objects=known, hidden=[name for name in unseen if name in known])
        if self._vocabulary:
            return replace(
                seen, text=" ".join(f"{self._vocabulary.say(a)}." for a in sorted(self._facts(unseen)))
            )
        return replace(seen, facts=self._facts(unseen))

    def step(self, step: Step) -> Outcome:
        outcome = self._try(resolve(self._start, step))
        if self._random.random() < self.interference:
            self.interfere()
        return outcome

    def can_run(self, steps: Sequence[str]) -> bool:
        """Whether these steps could be taken from the present state. Nothing moves."""
        simulator, mark = self._simulator, len(self._simulator.trail)
        try:
            return all(simulator.apply(resolve(self._start, step)) for step in as_plan(self._start, steps))
        except InputError:
            return False
        finally:
            simulator.roll_back(mark)

    def interfere(self, steps: str | Iterable[Step | str] | None = None) -> None:
        """Someone else takes these steps, or random ones."""
        if steps is None:
            self._interfere_at_random()
            return
        for step in as_plan(self._start, steps):
            if not self._simulator.apply(resolve(self._start, step)):
                raise InputError(f"{step} cannot be taken now")

    def _interfere_at_random(self) -> None:
        for _ in range(_OUTSIDE_STEPS):
            choices = [s for s in islice(self._simulator.applicable(), _MAX_CHOICES) if not self.broken(s)]
            if choices:
                self._simulator.apply(self._random.choice(choices))

    def _try(self, step: Step) -> Outcome:
        if self.broken(step) or self._random.random() < self.slip:
            return Outcome(False)
        if self._simulator.apply(step):
            return Outcome()
        unmet = self._simulator.unmet(precondition(self._start, step))
        return Outcome(False, f"it needs {' '.join(map(str, unmet))}")

    def _hidden(self) -> list[str]:
        self._unseen = {name: when for name, when in self._unseen.items() if not self._simulator.holds(when)}
        return list(self._unseen)

    def _known(self) -> Mapping[str, str]:
        """The objects that have been seen, or that the goal names."""
        unknown = self._unseen.keys() - objects_in(self._start.goal) if self._unseen else ()
        return {name: kind for name, kind in self._start.objects.items() if name not in unknown}

    def _facts(self, unseen: Iterable[str]) -> list[Atom]:
        is_seen = set(unseen).isdisjoint
        derived = self._start.domain.derived
        return [
            atom for atom in self._simulator.facts if is_seen(atom.args) and atom.predicate not in derived
        ]

    def _name(self, word: str, others: Iterable[str] = ()) -> str:
        names = Names("name", [*self._start.objects, *others])
        if (name := names.find(word)) is None:
            raise InputError(names.unknown(word))
        return name

    def _involving(self, words: Iterable[str]) -> Callable[[Step], bool]:
        listed = [words] if isinstance(words, str) else words
        names = {self._name(word, self._start.domain.actions) for word in listed}
        return lambda step: step.name in names or not names.isdisjoint(step.args)
