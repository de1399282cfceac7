"""Steps that a feasibility check refused, and the problem in which they cannot be taken."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from nsplan.pddl import And, Atom, Feature, Forall, Formula, Not, Or, Problem, Step
from nsplan.pddl.model.domain import Rule
from nsplan.pddl.model.formulas import objects_in
from nsplan.pddl.model.frozen import FrozenDict

State = frozenset[Atom]

# Starts the predicates that nsplan adds to a problem, here and in the executor. A check never sees them.
INTERNAL = "nsplan-"


@dataclass(frozen=True)
class RefusedStep:
    """`causes` are the facts to blame, or None if the check named none."""

    step: Step
    state: State
    reason: str
    causes: tuple[Atom, ...] | None

    def __str__(self) -> str:
        where = f" where {' '.join(map(str, self.causes))}" if self.causes else ""
        return f"{self.step}{where}: {self.reason}" if self.reason else f"{self.step}{where}"


def ruled_out(problem: Problem, refusals: Iterable[RefusedStep], narrowed: set[Step]) -> Problem:
    """A step goes where its causes hold. With none known it goes everywhere, or if narrowed in its state."""
    compiler = _RefusalCompiler(problem)
    for refusal in refusals:
        if refusal.causes is None and refusal.step in narrowed:
            compiler.forbid(refusal.step, compiler.exactly(refusal.state))
        else:
            compiler.forbid(refusal.step, refusal.causes or ())
    return compiler.compiled()


class _RefusalCompiler:
    """A static fact marks each refused step, and its action's precondition denies the mark with its cause."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._domain = problem, problem.domain
        self._predicates, self._constants = dict(self._domain.predicates), dict(self._domain.constants)
        self._facts: set[Atom] = set()
        self._marks: defaultdict[str, dict[tuple[Formula, ...], Atom]] = defaultdict(dict)

    def forbid(self, step: Step, causes: tuple[Formula, ...]) -> None:
        marks = self._marks[step.name]
        if causes not in marks:
            marks[causes] = self._declare_for(step.name)
            self._constants.update({name: self._problem.objects[name] for name in objects_in(And(causes))})
        self._facts.add(Atom(marks[causes].predicate, step.args))

    def exactly(self, state: State) -> tuple[Formula, ...]:
        """Conditions that hold in this state and no other: its changing facts, and that there are no more."""
        timed = {atom.predicate for _, atom, value in self._problem.timed_literals if isinstance(value, bool)}
        fluents = self._domain.fluents - self._domain.derived
        changing = {name for name in fluents | timed if not name.startswith(INTERNAL)}
        present = sorted(atom for atom in state if atom.predicate in changing)
        conditions: list[Formula] = [*present]
        for predicate in sorted(changing):
            parameters = tuple(
                parameter._replace(name=f"?nsplan-{position}")
                for position, parameter in enumerate(self._predicates[predicate])
            )
            atom = Atom(predicate, tuple(parameter.name for parameter in parameters))
            if parameters:
                listed = f"nsplan-listed-{len(self._predicates)}"
                self._predicates[listed] = parameters
                self._facts.update(Atom(listed, fact.args) for fact in present if fact.predicate == predicate)
                conditions.append(Forall(parameters, Or((Not(atom), Atom(listed, atom.args)))))
            elif atom not in state:
                conditions.append(Not(atom))
        return tuple(conditions)

    def compiled(self) -> Problem:
        if not self._marks:
            return self._problem
        actions, durative = dict(self._domain.actions), dict(self._domain.durative_actions)
        rules: list[Rule] = []
        for name in self._marks:
            guards = self._guards(name, rules)
            actions[name] = replace(actions[name], precondition=And((actions[name].precondition, *guards)))
            if whole := durative.get(name):
                start = replace(whole.start, precondition=And((whole.start.precondition, *guards)))
                durative[name] = replace(whole, start=start)
        domain = replace(
            self._domain,
            constants=FrozenDict(self._constants),
            predicates=FrozenDict(self._predicates),
            actions=FrozenDict(actions),
            durative_actions=FrozenDict(durative),
            strata=(*self._domain.strata, tuple(rules)) if rules else self._domain.strata,
        )
        return replace(self._problem, domain=domain, init=self._problem.init | self._facts)

    def _guards(self, action: str, rules: list[Rule]) -> list[Formula]:
        marks = self._marks[action]
        guards: list[Formula] = [Not(marks[()])] if () in marks else []
        cases = [And((mark, *causes)) for causes, mark in marks.items() if causes]
        if not cases or self._problem.features - {Feature.CONSTRAINTS}:
            return [*guards, *map(Not, cases)]
        # Classical planners multiply disjunctions out, which a derived predicate spares them.
        refused = self._declare_for(action)
        rules += [Rule(refused.predicate, self._domain.actions[action].parameters, case) for case in cases]
        return [*guards, Not(refused)]

    def _declare_for(self, action: str) -> Atom:
        name, parameters = f"nsplan-refused-{len(self._predicates)}", self._domain.actions[action].parameters
        self._predicates[name] = parameters
        return Atom(name, tuple(parameter.name for parameter in parameters))
