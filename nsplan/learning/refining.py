"""Mend a doubtful domain by trying its plans in a world."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product

from nsplan.budget import Budget
from nsplan.domains import folder_of
from nsplan.errors import Finding, InputError
from nsplan.events import metered
from nsplan.execution.robot.world import World
from nsplan.learning.edits import Edit, edited
from nsplan.learning.experiments import Experiment, loosening, set_up, telling_apart
from nsplan.learning.hypotheses import shown_edits, successes, suspects
from nsplan.learning.result import DomainResult
from nsplan.learning.trials import Laboratory, OutOfSteps
from nsplan.pddl import Domain, Plan, Problem
from nsplan.pddl.reading.conversion import as_problem
from nsplan.planners import Planner
from nsplan.planners.combining.default import default_planner
from nsplan.solving import solve_within

_MAX_HYPOTHESES = 30
_MAX_RIVALS = 8
_TRIES_OF_A_PLAN = 5


@metered
def refine_domain(
    problem: Problem,
    make_world: Callable[[], World],
    max_steps: int = 200,
    *,
    planner: Planner | None = None,
    plan_timeout: float | None = 10,
) -> DomainResult:
    """Mend preconditions and effects until the problem's plan works in the world.

    `make_world()` gives a fresh world in the initial state; `max_steps` counts the steps in all of them.
    Steps that the domain forbids are tried too, so the world must have `is_simulation = True`.
    A doubt of kind `unconfirmed` says that no plan worked.
    """
    problem = as_problem(problem)
    if not callable(make_world) or (isinstance(make_world, World) and not isinstance(make_world, type)):
        raise InputError(f"make_world is a function that gives a fresh world, not {make_world!r}")
    if isinstance(max_steps, bool) or not isinstance(max_steps, int) or max_steps < 1:
        raise InputError(f"max_steps is a whole number from 1 up, not {max_steps!r}")
    if problem.features:
        raise InputError(
            f"only classical problems are refined; this has {', '.join(sorted(problem.features))}"
        )
    laboratory = Laboratory(problem, make_world, max_steps)
    refiner = _Refiner(laboratory, planner or default_planner(race=False), plan_timeout)
    with suppress(OutOfSteps):
        refiner.run()
    folder = replace(folder_of(problem.domain), domain=refiner.domain)
    return DomainResult(folder, tuple(map(str, refiner.edits)), tuple(refiner.doubts()))


class _Refiner:
    def __init__(self, laboratory: Laboratory, planner: Planner, plan_timeout: float | None) -> None:
        self.edits: list[Edit] = []
        self._lab, self._planner, self._plan_timeout = laboratory, planner, plan_timeout
        self._given = laboratory.start.domain
        self._suspects: list[list[Edit]] = []
        self._plans: dict[tuple[Edit, ...], Plan | None] = {}
        self._asked: set[Experiment] = set()
        self._tries: Counter[Plan] = Counter()
        self._has_run: set[str] = set()
        self._worked: set[Plan] = set()

    @property
    def domain(self) -> Domain:
        return edited(self._given, self.edits)

    def run(self) -> None:
        while True:
            plan = self._revise()
            if plan is None:
                if not self._loosen():
                    return
            elif self._is_confirmed:
                # Steps that are left go into making sure of the preconditions that were guessed.
                if not self._narrow():
                    return
            elif self._tries[plan] < _TRIES_OF_A_PLAN:
                self._tries[plan] += 1
                self._lab.restart()
                if self._lab.follow(plan, self.domain):
                    self._worked.add(plan)
            else:
                return

    @property
    def _is_confirmed(self) -> bool:
        return self._plans.get(tuple(self.edits)) in self._worked

    def _revise(self) -> Plan | None:
        """Adopt the likeliest edits that fit the trials and leave a plan, and give that plan."""
        shown = shown_edits(self._given, self._lab.trials)
        self._suspects = suspects(edited(self._given, shown), self._lab.trials)
        hypotheses = [(*shown, *guesses) for guesses in islice(product(*self._suspects), _MAX_HYPOTHESES)]
        for edits in hypotheses:
            if edits not in self._plans:
                problem = replace(self._lab.start, domain=edited(self._given, edits))
                self._plans[edits] = solve_within(problem, self._planner, Budget(self._plan_timeout)).plan
            if self._plans[edits] is not None:
                self.edits = list(edits)
                return self._plans[edits]
        self.edits = list(hypotheses[0])
        return None

    def _loosen(self) -> bool:
        """Experiment until something is learned, and say whether it was."""
        domain, trials, known = self.domain, self._lab.trials, len(self._lab.trials)
        for experiment in loosening(replace(self._lab.start, domain=domain), trials):
            if self._carry_out([experiment]):
                if any(trial.after != trial.predicted(domain) for trial in trials[known:]):
                    return True
                known = len(trials)
        # An action that ran for the first time may have left effects to test.
        had_run, self._has_run = self._has_run, {t.step.name for t in trials if t.after is not None}
        return had_run != self._has_run or self._narrow()

    def _narrow(self) -> bool:
        for group in self._suspects:
            group.sort(key=lambda edit: edit not in self.edits)
        domain = self.domain
        return any(self._carry_out(telling_apart(domain, g[: _MAX_RIVALS + 1])) for g in self._suspects)

    def _carry_out(self, experiments: Iterable[Experiment]) -> bool:
        """Run the first that can be set up: from here, which saves steps, or else from the start."""
        lab, domain = self._lab, self.domain
        for experiment in experiments:
            if experiment in self._asked:
                continue
            self._asked.add(experiment)
            plan = set_up(experiment, replace(lab.now, domain=domain))
            if plan is None and lab.now.init != lab.start.init:
                plan = set_up(experiment, replace(lab.start, domain=domain))
                if plan:
                    lab.restart()
            if plan:
                lab.follow(plan, domain)
                return True
        return False

    def doubts(self) -> Iterator[Finding]:
        lab, domain = self._lab, self.domain
        if not self._is_confirmed:
            message = f"no plan was seen to reach the goal, in {lab.steps_taken} steps of the world"
            yield Finding("error", message, kind="unconfirmed")
        for step in dict.fromkeys(t.step for t in lab.trials if t.after != t.predicted(domain)):
            yield Finding("warning", f"the domain does not explain what came of {step}", kind="unexplained")
        for group in self._suspects:
            if rivals := [str(edit.literal) for edit in group if edit not in self.edits]:
                message = f"the precondition that {group[0].action} lacked may instead be {', '.join(rivals)}"
                yield Finding("warning", message, kind="ambiguous")
        if unseen := [name for name, action in domain.actions.items() if not successes(action, lab.trials)]:
            yield Finding("warning", f"never seen to work: {', '.join(unseen)}", kind="untested")
        if lab.accidents:
            message = f"surprises that did not repeat, and were put down to bad luck: {lab.accidents}"
            yield Finding("warning", message, kind="bad-luck")
