"""Moves steps from a busy machine to a like one that would end them sooner."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import nsmallest

from nsplan.pddl import Atom, Problem, Step
from nsplan.pddl.model.formulas import conjuncts, literals, required_atoms, terms_in
from nsplan.pddl.model.steps import binding_of
from nsplan.planners.decompose.scope import Scopes

_PEERS_TRIED = 4
# Two objects that this often could not stand in for each other are no longer taken to be alike.
_MAX_REFUSALS = 3


class Machines:
    """A machine is an object that a step needs to be free, by a changing fact or number that is its alone.

    `load` is the time for which each has been given steps.
    """

    def __init__(self, timed: Problem, scopes: Scopes) -> None:
        self._problem, self._scopes = timed, scopes
        self.load: defaultdict[str, float] = defaultdict(float)
        self._refusals: Counter[tuple[str, str, str]] = Counter()
        domain = timed.domain
        self._statics = {
            name: [
                atom for atom in required_atoms(action.precondition) if atom.predicate not in domain.fluents
            ]
            for name, action in domain.actions.items()
        }
        self._room: dict[str, float] = {}
        for name, action in domain.actions.items():
            for variable, function in _locked(timed, name):
                for machine in timed.objects_of(dict(action.parameters)[variable]):
                    room = timed.values.get(Atom(function, (machine,)), 1)
                    self._room[machine] = max(self._room.get(machine, 1), room)

    def __contains__(self, name: str) -> bool:
        return name in self._room and len(self._scopes.members[self._scopes.kinds[name]]) > 1

    def set_aside(self, names: Iterable[str]) -> None:
        """These get their work in another way."""
        for name in names:
            self._room.pop(name, None)

    def ending(self, machine: str, work: float) -> float:
        """Roughly when it would be done, with this much more work. Some take several jobs at once."""
        return self.load[machine] / self._room.get(machine, 1) + work

    def peers(self, machine: str, step: Step, others: set[str]) -> list[str]:
        """The least busy of those that may take the machine's part in this step."""
        members = self._scopes.members[self._scopes.kinds[machine]]
        willing = (
            peer
            for peer in members
            if peer != machine
            and peer not in others
            and self._refusals[step.name, machine, peer] < _MAX_REFUSALS
        )
        return nsmallest(_PEERS_TRIED, willing, key=lambda peer: self.ending(peer, 0))

    def is_able(self, steps: Sequence[Step]) -> bool:
        """Whether the unchanging facts allow the steps."""
        return all(
            atom.bind(binding_of(self._problem, step)) in self._scopes.facts
            for step in steps
            for atom in self._statics[step.name]
        )

    def swapped(self, steps: Sequence[Step], machine: str, peer: str) -> list[Step]:
        """With the peer for the machine, and the peer's own parts or place for the machine's."""
        names = {machine: peer}
        for step in steps:
            binding = binding_of(self._problem, step)
            for fact in (atom.bind(binding) for atom in self._statics[step.name] if len(atom.args) == 2):
                if machine in fact.args and fact.bind(names) not in self._scopes.facts:
                    here = fact.args.index(machine)
                    rows = self._scopes.facts.index(fact.predicate, (here,)).get((peer,), ())
                    if parts := [row[1 - here] for row in rows]:
                        names.setdefault(fact.args[1 - here], min(parts, key=self.load.__getitem__))
        return [Step(step.name, tuple(names.get(name, name) for name in step.args)) for step in steps]

    def note(self, step: Step, machine: str, peer: str, has_served: bool) -> None:
        key = step.name, machine, peer
        self._refusals[key] = 0 if has_served else self._refusals[key] + 1


def _locked(problem: Problem, name: str) -> Iterator[tuple[str, str]]:
    """Each parameter on which alone the action has a changing condition, with a symbol of that condition."""
    domain = problem.domain
    changing = domain.fluents | domain.numeric_fluents
    variables = {parameter.name for parameter in domain.actions[name].parameters}
    for part in conjuncts(domain.instants(name)[0].precondition):
        for atom in (*(atom for atom, _ in literals(part)), *terms_in(part)):
            named = [arg for arg in atom.args if arg in variables]
            # A quantified argument, as in "nothing is at the station", leaves the fact about the one object.
            is_alone = len(named) == 1 and all(arg[0] == "?" for arg in atom.args)
            if is_alone and atom.predicate in changing:
                yield named[0], atom.predicate
