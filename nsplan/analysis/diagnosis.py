"""Finds what looks wrong in a problem that is well formed. No model is used."""

from __future__ import annotations

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from nsplan import views
from nsplan.analysis.invariants import Invariant, holding_in
from nsplan.analysis.reachability import TooLarge
from nsplan.analysis.regularities import Regularities, cycle, groups
from nsplan.analysis.unreachable import explain
from nsplan.budget import Budget, OutOfTime
from nsplan.domains import folder_of
from nsplan.errors import Finding, InputError
from nsplan.pddl import Atom, Not, Problem
from nsplan.pddl.foreign import as_problem
from nsplan.pddl.formulas import OBJECT, conjuncts, objects_in, required_atoms
from nsplan.pddl.simulator import Simulator
from nsplan.pddl.syntax import Group, Node, Word, parse_nodes

_MAX_OF_A_KIND = 10
_REACHABILITY_SECONDS = 2


class Symptom(NamedTuple):
    """A finding, the section that it is in, and the fact or object that it is about."""

    severity: Literal["error", "warning"]
    kind: str
    message: str
    section: str
    about: Atom | str = ""


class Findings(tuple[Finding, ...]):
    __slots__ = ()

    def _repr_html_(self) -> str:
        return views.of_findings(self)


def check(problem: Problem, *, examples: Sequence[Problem] | None = None) -> Findings:
    """What looks wrong, and why: errors first. `examples` are problems known to be right.

    They default to those of the domain's folder. An error is proved, or confirmed by the examples.
    """
    problem = as_problem(problem)
    if examples is None:
        examples = [example.problem for example in folder_of(problem.domain).examples]
    for example in examples:
        if not isinstance(example, Problem) or example.domain.predicates != problem.domain.predicates:
            raise InputError("expected each example to be a loaded problem of the same domain")
    places = _Places(problem)
    found = [
        places.finding(symptom)
        for symptom in diagnose(problem, Regularities(problem.domain, examples), Budget())
    ]
    return Findings(sorted([*found, *problem.warnings], key=lambda finding: finding.severity))


def diagnose(problem: Problem, regularities: Regularities, budget: Budget) -> list[Symptom]:
    symptoms = [
        *_capped(_crowded(problem, regularities)),
        *_capped(_vacant(problem, regularities)),
        *_capped(_relations(problem, regularities)),
        *_capped(_goal(problem, regularities)),
        *_capped(_idle_objects(problem)),
    ]
    # Reachability is the one costly check; on a task too large for it, the others must do.
    share = budget.share(_REACHABILITY_SECONDS)
    with contextlib.suppress(TooLarge, OutOfTime), share.enforced():
        for goal, reason in explain(problem, share):
            symptoms.append(Symptom("error", "unreachable", reason, ":goal", goal))
    return list(dict.fromkeys(symptoms))


def _capped(symptoms: Iterable[Symptom]) -> list[Symptom]:
    found = list(symptoms)
    if len(found) <= _MAX_OF_A_KIND:
        return found
    *shown, last = found[:_MAX_OF_A_KIND]
    return [
        *shown,
        last._replace(message=f"{last.message} (and {len(found) - _MAX_OF_A_KIND} more like this)"),
    ]


def _listed(atoms: Sequence[object], word: str = "and") -> str:
    *others, last = map(str, atoms[:8])
    return f"{', '.join(others)} {word} {last}" if others else last


def _crowded(problem: Problem, regularities: Regularities) -> Iterator[Symptom]:
    for invariant in regularities.invariants:
        found = groups(invariant, problem.sorted_init)
        crowded = [facts for facts in found.values() if len(facts) > 1]
        # One group without a key may just count tokens, however many the examples have.
        is_single = not invariant.parts[0][1] and all(
            problem.domain.predicates[p] for p in invariant.positions
        )
        confirmed = not is_single and any(groups(invariant, e.init) for e in regularities.examples)
        is_exception = 2 * len(crowded) <= len(found) + 1 and all(len(facts) == 2 for facts in crowded)
        is_tally = is_single and len(invariant.parts) > (2 if regularities.examples else 1)
        if confirmed or (is_exception and invariant.exact and not is_tally):
            for facts in crowded:
                message = f"{_listed(facts)} cannot be true together: the actions keep at most one of them"
                yield Symptom("error" if confirmed else "warning", "conflict", message, ":init", facts[-1])


def _vacant(problem: Problem, regularities: Regularities) -> Iterator[Symptom]:
    exceptions = _Exceptions(problem)
    confirmed = {i for i in regularities.invariants if any(groups(i, e.init) for e in regularities.examples)}
    for invariant, key, _ in regularities.empty_groups(problem):
        if invariant not in confirmed and len(key) == 1 and exceptions.may_lack(key[0], invariant):
            continue
        options = _listed(invariant.patterns(problem.domain, key), "or")
        message = f"the initial state lacks {options}, and no action can make up for that"
        yield Symptom("warning", "missing", message, ":objects" if key else ":init", key[0] if key else "")


class _Exceptions:
    """With no example to go by, which objects may lack what their peers have, as a wall is never clear."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._peers: dict[Invariant, Counter[frozenset[tuple[str, int]]]] = {}

    @cached_property
    def _roles(self) -> defaultdict[str, set[tuple[str, int]]]:
        """For each object, the places that it takes in facts that never change."""
        roles, fluents = defaultdict(set), self._problem.domain.fluents
        for predicate, args in self._problem.init:
            if predicate not in fluents:
                for position, name in enumerate(args):
                    roles[name].add((predicate, position))
        return roles

    @cached_property
    def _alike(self) -> Counter[frozenset[tuple[str, int]]]:
        return Counter(map(frozenset, self._roles.values()))

    @cached_property
    def _wanted(self) -> set[str]:
        return set(objects_in(self._problem.goal))

    def may_lack(self, name: str, invariant: Invariant) -> bool:
        if invariant not in self._peers:
            filled = groups(invariant, self._problem.init)
            self._peers[invariant] = Counter(frozenset(self._roles[peer]) for (peer,) in filled)
        roles, peers = self._roles[name], self._peers[invariant]
        if not peers or not roles:
            return False
        if name in self._wanted:
            return not any(roles <= peer for peer in peers)
        is_on_a_map = any(len(self._problem.domain.predicates[predicate]) > 1 for predicate, _ in roles)
        is_like_most = 2 * peers[frozenset(roles)] < self._alike[frozenset(roles)]
        return is_on_a_map or is_like_most


def _relations(problem: Problem, regularities: Regularities) -> Iterator[Symptom]:
    for predicate in regularities.acyclic:
        confirmed = regularities.examples and regularities.is_stack(predicate)
        for section, atoms in ((":init", problem.sorted_init), (":goal", required_atoms(problem.goal))):
            if loop := cycle(atoms, predicate):
                message = (
                    f"{_listed(loop)} form a cycle in the {'goal' if section == ':goal' else 'initial state'}"
                )
                yield Symptom("error" if confirmed else "warning", "cycle", message, section, loop[0])
    for atom in problem.sorted_init:
        if atom.predicate in regularities.symmetric:
            mirror = Atom(atom.predicate, atom.args[::-1])
            if mirror not in problem.init:
                message = f"{atom} lacks {mirror}; in the examples '{atom.predicate}' holds both ways"
                yield Symptom("warning", "asymmetric", message, ":init", atom)


def _goal(problem: Problem, regularities: Regularities) -> Iterator[Symptom]:
    simulator, parts = Simulator(problem), conjuncts(problem.goal)
    if not parts:
        yield Symptom("warning", "empty-goal", "the goal is empty", ":goal")
    elif simulator.holds(problem.goal):
        yield Symptom(
            "warning", "goal-already-true", "the goal is already true in the initial state", ":goal"
        )
    wanted = dict.fromkeys(required_atoms(problem.goal))
    clashes: list[Sequence[object]] = [(p.part, p) for p in parts if isinstance(p, Not) and p.part in wanted]
    for invariant in holding_in(problem.domain, simulator.facts):
        if invariant in regularities.invariants:
            clashes += [facts for facts in groups(invariant, wanted).values() if len(facts) > 1]
    changing = problem.domain.fluents | problem.domain.derived
    for atom in (part.part for part in parts if isinstance(part, Not)):
        if isinstance(atom, Atom) and atom.predicate not in changing and atom in problem.init:
            message = f"the goal (not {atom}) cannot be reached: no action changes '{atom.predicate}'"
            yield Symptom("error", "unreachable", message, ":goal", atom)
    for clash in clashes:
        message = f"the goal contradicts itself: {_listed(clash)} can never be true together"
        yield Symptom(
            "error", "contradiction", message, ":goal", clash[0] if isinstance(clash[0], Atom) else ""
        )


def _idle_objects(problem: Problem) -> Iterator[Symptom]:
    named = {arg for atom in (*problem.init, *problem.values) for arg in atom.args}
    named.update(objects_in(problem.goal), problem.domain.constants)
    # Objects that an action can take without any fact about them, such as rooms, may well stand idle.
    usable = set()
    for action in problem.domain.actions.values():
        constrained = {arg for atom in required_atoms(action.precondition) for arg in atom.args}
        usable |= {types for name, types in action.parameters if name not in constrained}
        usable |= {types for effect in action.effects for _, types in effect.variables}
    # So may spare values, such as colours, which facts ascribe to other things but are never about.
    subjects = {parameters[0].types for parameters in problem.domain.predicates.values() if parameters}
    taken = {types for action in problem.domain.actions.values() for _, types in action.parameters}

    def is_among(kind: str, options: Iterable[tuple[str, ...]]) -> bool:
        return any(problem.domain.fits(kind, types) for types in options)

    for name, kind in problem.objects.items():
        if name in named or is_among(kind, usable):
            continue
        if kind == OBJECT or (is_among(kind, subjects) and is_among(kind, taken)):
            yield Symptom("warning", "idle-object", f"object '{name}' appears in no fact", ":objects", name)


class _Places:
    """Finds where in its file a problem says something."""

    def __init__(self, problem: Problem) -> None:
        self.source = problem.source

    @cached_property
    def _offsets(self) -> dict[tuple[str, str], int]:
        offsets: dict[tuple[str, str], int] = {}
        waiting: list[tuple[str, Node]] = [("", parse_nodes(self.source))]
        for section, node in waiting:
            if isinstance(node, Word):
                offsets.setdefault((section, node.lower()), node.offset)
            elif section in ("", ":objects") or any(isinstance(part, Group) for part in node):
                if node.head.startswith(":"):
                    section = node.head
                    offsets[section, ""] = node.offset
                waiting += [(section, part) for part in node]
            else:
                offsets.setdefault((section, f"({' '.join(map(str, node))})".lower()), node.offset)
        return offsets

    def finding(self, symptom: Symptom) -> Finding:
        severity, kind, message, section, about = symptom
        if not self.source.text:
            return Finding(severity, message, kind=kind)
        offset = self._offsets.get((section, str(about).lower()), self._offsets.get((section, ""), 0))
        return self.source.finding(offset, message, severity, kind)
