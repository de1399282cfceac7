"""Tells surprises that recur, and so point to a fault in the domain, from bad luck."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from nsplan.pddl import Atom, Domain, Not, Step

# Bad luck seldom has the same side effect twice, but a step that slips one time in five fails often.
_SAME_SURPRISES = 2
_FAILURES_IN_A_ROW = 6
_ADVICE = "refine_domain can test the domain"


class Suspicions:
    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._failures: Counter[str] = Counter()
        self._successes: Counter[str] = Counter()
        # For each action, the surprises that every one of its successes has had.
        self._recurring: dict[str, set[str]] = {}

    def after(
        self, step: Step, has_run: bool, expected: Mapping[Atom, bool], changes: Mapping[Atom, bool]
    ) -> Iterator[str]:
        """What this step gives new reason to suspect."""
        name = step.name
        if not has_run:
            self._failures[name] += 1
            if self._failures[name] == _FAILURES_IN_A_ROW:
                yield (
                    f"'{name}' failed {_FAILURES_IN_A_ROW} times in a row where the domain allows it: "
                    f"unless the robot is broken, it lacks a precondition; {_ADVICE}"
                )
            return
        self._failures[name] = 0
        self._successes[name] += 1
        surprises = {
            *(f"also makes {fact}" for fact in self._lifted(step, changes, expected)),
            *(f"does not make {fact}" for fact in self._lifted(step, expected, changes)),
        }
        self._recurring[name] = surprises & self._recurring.get(name, surprises)
        if self._successes[name] == _SAME_SURPRISES:
            for surprise in sorted(self._recurring[name]):
                yield f"each time, '{name}' {surprise} hold: its effects may be wrong; {_ADVICE}"

    def _lifted(self, step: Step, changes: Mapping[Atom, bool], others: Mapping[Atom, bool]) -> Iterator[str]:
        """The changes to the step's arguments that are not among the others, over its parameters."""
        for atom, truth in changes.items() - others.items():
            parameters = (parameter.name for parameter in self._domain.actions[step.name].parameters)
            terms = {name: name for name in self._domain.constants}
            terms.update(zip(step.args, parameters, strict=True))
            if terms.keys() >= set(atom.args):
                lifted = atom.bind(terms)
                yield str(lifted if truth else Not(lifted))
