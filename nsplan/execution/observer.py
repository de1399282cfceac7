"""Turns what a world reports in words or pictures into facts and goals."""

from __future__ import annotations

from dataclasses import replace

from nsplan.budget import Budget
from nsplan.domains import DomainFolder
from nsplan.errors import FindingKind, PDDLError
from nsplan.execution.belief import Belief
from nsplan.execution.ending import Ending, EpisodeEnded
from nsplan.execution.outcomes import acting_within, stoppable
from nsplan.execution.prediction import Changes, Prediction
from nsplan.execution.recorder import Recorder
from nsplan.execution.world import Observation, World, as_observation
from nsplan.language.formulation import Formulation
from nsplan.language.scenes import SceneLike
from nsplan.models import ModelLike, resolve
from nsplan.pddl import And, Atom, Formula, parse_condition
from nsplan.pddl.model.formulas import value_text
from nsplan.pipeline import Options, make_formulator
from nsplan.solving import constrained

# These errors are about the state, not the words: something unseen may still bring the goal in reach.
_READ_RIGHTLY = (FindingKind.UNREACHABLE, "broken-constraint")


class Observer:
    """Keeps a belief up with a world."""

    def __init__(
        self,
        world: World,
        belief: Belief,
        folder: DomainFolder,
        model: ModelLike | None,
        budget: Budget,
        recorder: Recorder,
        options: Options,
    ) -> None:
        self.world, self.belief, self.folder = world, belief, folder
        self.model, self.budget, self.recorder, self.options = model, budget, recorder, options
        self.latest = Observation()
        # Whether the world has ever shown its state, rather than only said how steps went.
        self.has_seen = False
        # Whether a person will be shown the next reading before anything moves.
        self.may_ask = False
        self._last_text: tuple[str | None, Observation] = None, Observation()
        self._recorded: dict[Atom, float] = {}
        self._is_state_recorded = False

    def observe(self, expected: Prediction | None = None) -> Changes:
        """Observe, and give the facts that have changed."""
        with acting_within(self.budget):
            seen = as_observation(self.world.observe())
        sensed = None if seen.sensed is None else tuple(seen.sensed)
        seen = self.latest = replace(seen, unexplored=tuple(seen.unexplored), sensed=sensed)
        self.recorder.show(seen.frames)
        is_prose = seen.facts is None and seen.changes is None and bool(seen.text or seen.image is not None)
        self.has_seen |= is_prose or seen.facts is not None or seen.changes is not None
        if is_prose:
            self.belief.declare(seen.objects or {})
            if seen.image is not None or seen.text != self._last_text[0]:
                self._last_text = seen.text, self._read_scene(seen)
            seen = self._last_text[1]
        changes = self.belief.update(seen, expected, is_prose)
        self._record_facts(seen, changes, is_prose)
        if self.belief.simulator.problem.features:
            self._record_numbers()
        return changes

    def _record_facts(self, seen: Observation, changes: Changes, is_prose: bool) -> None:
        """The state once, and then its changes, for domains to be learned from."""
        if not self._is_state_recorded:
            self._is_state_recorded = True
            self.recorder.see("state", self.belief.simulator.state())
            return
        is_whole = seen.changes is not None or (
            seen.facts is not None and seen.sensed is None and not (is_prose or self.belief.hidden)
        )
        true = {atom for atom, truth in changes.items() if truth}
        self.recorder.see("changes" if is_whole else "assumed", true, changes.keys() - true)

    def _record_numbers(self) -> None:
        fluents, values = self.belief.domain.numeric_fluents, self.belief.simulator.values
        fresh = {t: v for t, v in values.items() if t.predicate in fluents and self._recorded.get(t) != v}
        self._recorded |= fresh
        self.recorder.measure(fresh, self.belief.trajectory.now)

    def can_see(self, effects: Changes) -> bool:
        """Whether an observation like the latest would show any of these effects."""
        seen = self.latest
        if seen.facts is None and seen.changes is None and not seen.text and seen.image is None:
            return False
        if seen.sensed is None or seen.changes is not None:
            return True
        sensed = set(map(self.belief.predicate, seen.sensed))
        return any(atom.predicate in sensed for atom in effects)

    def condition(self, condition: Formula | str) -> Formula:
        """A condition in PDDL, checked against the objects that are known now."""
        return parse_condition(self.belief.simulator.problem, str(condition))

    def goal(self, request: Formula | str, scene: SceneLike | None = None) -> Formula:
        """The goal that PDDL or words ask for. Raises `EpisodeEnded` if they give none."""
        if not isinstance(request, str) or request.lstrip().startswith("("):
            try:
                return self.condition(request)
            except PDDLError as error:
                raise EpisodeEnded(Ending.NOT_UNDERSTOOD, str(error)) from None
        now = self.belief.problem(And())
        numbers = [value_text(term, value) for term, value in now.values.items()]
        facts = [*now.sorted_init, *self.options.get("facts", ()), *numbers]
        known = self._options({"facts": facts})
        reader = make_formulator(request, scene, self.folder, resolve(self.model), self.budget, known)
        formulation = stoppable(reader.formulate, self.budget)
        self.recorder.formulation = formulation
        self.budget.check()
        self._warn(formulation)
        errors = {finding.kind for finding in formulation.warnings if finding.severity == "error"}
        if formulation.problem is None or errors.difference(_READ_RIGHTLY):
            raise EpisodeEnded(Ending.NOT_UNDERSTOOD, formulation.message)
        if formulation.doubts and not self.may_ask:
            doubts = "; ".join(doubt.message for doubt in formulation.doubts)
            raise EpisodeEnded(Ending.NOT_UNDERSTOOD, f"{doubts}. Say it another way, or pass confirm")
        problem = formulation.problem
        self.belief.declare({n: kind for n, kind in problem.objects.items() if n not in self.belief.objects})
        # The words may describe what the world does not report, such as which rooms are connected.
        for atom in problem.sorted_init:
            origin = formulation.origins[atom].source
            if not self.has_seen or (
                origin in ("sentence", "caller") and atom.predicate not in problem.domain.fluents
            ):
                self.belief.simulator.set(atom, True)
        self.recorder.see("state", self.belief.simulator.state())
        for term, value in problem.values.items():
            if term not in self.belief.simulator.values:
                self.belief.simulator.assign(term, value)
        if rules := tuple(formulation.rule_origins):
            self.belief.simulator.problem = constrained(self.belief.simulator.problem, rules)
        return problem.goal

    def _read_scene(self, seen: Observation) -> Observation:
        options = self._options({"image": seen.image, "facts": ()})
        model = resolve(self.model)
        formulation = stoppable(
            lambda: make_formulator(None, seen.text, self.folder, model, self.budget, options).formulate(),
            self.budget,
        )
        self.budget.check()  # A reading that ran out of time is not an empty scene.
        self._warn(formulation)
        is_first = not any(self.belief.simulator.facts)
        facts = [
            str(f) for f, origin in formulation.origins.items() if is_first or origin.source != "inference"
        ]
        objects = formulation.problem.objects if formulation.problem else None
        return replace(seen, facts=facts, objects=objects)

    def _options(self, changes: Options) -> Options:
        return {**self.options, "objects": self.belief.objects, **changes}

    def _warn(self, formulation: Formulation) -> None:
        for finding in formulation.doubts:
            self.recorder.note("warning", finding.message)
