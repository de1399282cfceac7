"""Finds what looks wrong in a problem that is well formed. No model is used."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from nsplan.analysis.checking.exemptions import Exemptions
from nsplan.analysis.checking.symptoms import Symptom, listed
from nsplan.analysis.checking.unreachable import explain
from nsplan.analysis.checking.unvalued_functions import unvalued_in_goal
from nsplan.analysis.structure.invariants import holding_in
from nsplan.analysis.structure.reachability import TooLarge
from nsplan.analysis.structure.regularities import Regularities, cycle, groups
from nsplan.budget import Budget, OutOfTime, checkpoint
from nsplan.domains import DomainFolder, DomainLike, folder_of, open_domain
from nsplan.errors import Finding, FindingKind, InputError
from nsplan.pddl import Atom, Domain, Not, Problem
from nsplan.pddl.model.formulas import OBJECT, conjuncts, objects_in, required_atoms
from nsplan.pddl.model.objective import penalties
from nsplan.pddl.model.syntax import Group, Node, Word, parse_nodes
from nsplan.pddl.reading.conversion import as_problem
from nsplan.pddl.state.state import State
from nsplan.views.rendering import render

_MAX_OF_A_KIND = 10
_REACHABILITY_SECONDS = 2


class Findings(tuple[Finding, ...]):
    """The findings of `check`, as a tuple that a notebook can display."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return render("findings.html", findings=self)


def check(
    problem: Problem | DomainLike, *, examples: Sequence[Problem] | None = None, timeout: float | None = 30
) -> Findings:
    """Find what looks wrong in a problem or a domain that is well formed. No model is used.

    Args:
        problem: A problem. Or a domain, its name or its path, and then its actions are checked.
        examples: Problems of the same domain that are known to be right. By default, those of the
            domain's folder.
        timeout: After this many seconds, what was found so far is returned, with a warning that says so.

    Returns:
        The findings, errors first. An error is proved, or confirmed by the examples. Long runs of like
            findings are cut to ten. A fact is suggested only if it fits the objects' kinds, breaks no
            invariant and brings the goal in reach; where several links would close a gap in a map, none is.

    Raises:
        InputError: If an example is no problem of the same domain, or examples come with a domain.
    """
    budget = Budget(timeout)
    if isinstance(problem, Domain | DomainFolder | str | os.PathLike):
        if examples is not None:
            raise InputError("with examples, expected a problem from nsplan.load or nsplan.parse")
        return _check_domain(open_domain(problem).domain, budget, timeout)
    problem = as_problem(problem)
    if examples is None:
        examples = [example.problem for example in folder_of(problem.domain).examples]
    for example in examples:
        if not isinstance(example, Problem) or example.domain.predicates != problem.domain.predicates:
            raise InputError("expected each example to be a loaded problem of the same domain")
    symptoms: dict[Symptom, None] = {}
    with contextlib.suppress(OutOfTime), budget.enforced():
        for symptom in _symptoms(problem, Regularities(problem.domain, examples), budget):
            symptoms[symptom] = None
    is_cut_short = not budget.remaining
    found = list(map(_SymptomLocator(problem).finding, symptoms))
    if is_cut_short:
        found.append(_cut_short(timeout))
    return Findings(sorted([*found, *problem.warnings], key=lambda finding: finding.severity))


def _check_domain(domain: Domain, budget: Budget, timeout: float | None) -> Findings:
    from nsplan.analysis.checking.domain_checks import domain_findings

    found = list(domain.warnings)
    try:
        with budget.enforced():
            for finding in domain_findings(domain):
                found.append(finding)
    except OutOfTime:
        found.append(_cut_short(timeout))
    return Findings(sorted(found, key=lambda finding: finding.severity))


def _cut_short(timeout: float | None) -> Finding:
    message = f"not every check was made in {timeout} s; give a longer timeout"
    return Finding("warning", message, kind="timeout")


def diagnose(problem: Problem, regularities: Regularities, budget: Budget) -> list[Symptom]:
    return list(dict.fromkeys(_symptoms(problem, regularities, budget)))


def _symptoms(problem: Problem, regularities: Regularities, budget: Budget) -> Iterator[Symptom]:
    for find in (_crowded, _vacant, _relations, _goal, _constraints, _preferences, _idle_objects):
        checkpoint()
        yield from _capped(find(problem, regularities))
    # Reachability is the one costly check; on a task too large for it, the others must do.
    share = budget.share(_REACHABILITY_SECONDS)
    found: list[Symptom] = []
    with contextlib.suppress(TooLarge, OutOfTime), share.enforced():
        found.extend(explain(problem, regularities, share))
    yield from found


def _capped(symptoms: Iterable[Symptom]) -> list[Symptom]:
    found = list(symptoms)
    if len(found) <= _MAX_OF_A_KIND:
        return found
    *shown, last = found[:_MAX_OF_A_KIND]
    return [
        *shown,
        last._replace(reason=f"{last.reason} (and {len(found) - _MAX_OF_A_KIND} more like this)"),
    ]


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
                message = f"{listed(facts)} cannot be true together: the actions keep at most one of them"
                yield Symptom(
                    "error" if confirmed else "warning", "conflict", message, ":init", facts[-1], tuple(facts)
                )


def _vacant(problem: Problem, regularities: Regularities) -> Iterator[Symptom]:
    exemptions = Exemptions(problem)
    confirmed = {i for i in regularities.invariants if any(groups(i, e.init) for e in regularities.examples)}
    arriving = {literal.atom for literal in problem.timed_literals if literal.value is True}
    eventually = replace(problem, init=problem.init | arriving) if arriving else problem
    for invariant, key, _ in regularities.empty_groups(eventually):
        checkpoint()
        if invariant not in confirmed and len(key) == 1 and exemptions.may_lack(key[0], invariant):
            continue
        options = tuple(invariant.patterns(problem.domain, key))
        message = f"the initial state lacks {listed(options, 'or')}, and no action can make up for that"
        section, about = (":objects", key[0]) if key else (":init", "")
        yield Symptom("warning", "missing", message, section, about, options)


def _relations(problem: Problem, regularities: Regularities) -> Iterator[Symptom]:
    for predicate in regularities.acyclic:
        confirmed = regularities.examples and regularities.is_stack(predicate)
        for section, atoms in ((":init", problem.sorted_init), (":goal", required_atoms(problem.goal))):
            if loop := cycle(atoms, predicate):
                message = (
                    f"{listed(loop)} form a cycle in the {'goal' if section == ':goal' else 'initial state'}"
                )
                yield Symptom(
                    "error" if confirmed else "warning", "cycle", message, section, loop[0], tuple(loop)
                )
    for atom in problem.sorted_init:
        if atom.predicate in regularities.symmetric:
            mirror = Atom(atom.predicate, atom.args[::-1])
            if mirror not in problem.init:
                message = f"{atom} lacks {mirror}; in the examples '{atom.predicate}' holds both ways"
                yield Symptom("warning", "asymmetric", message, ":init", atom, (atom, mirror))


def _goal(problem: Problem, regularities: Regularities) -> Iterator[Symptom]:
    state, parts = State(problem), conjuncts(problem.goal)
    state.follow_rules()
    asks_more = bool(state.rules.unfinished() or problem.preferences)
    if not parts and not asks_more:
        yield Symptom("warning", "empty-goal", "the goal is empty", ":goal")
    elif state.holds(problem.goal) and not asks_more:
        yield Symptom(
            "warning", "goal-already-true", "the goal is already true in the initial state", ":goal"
        )
    wanted = dict.fromkeys(required_atoms(problem.goal))
    clashes: list[Sequence[object]] = [(p.part, p) for p in parts if isinstance(p, Not) and p.part in wanted]
    timed = {literal.atom.predicate for literal in problem.timed_literals}
    # What a durative action deletes only at its end, overlapping steps can each use up.
    ends = [effect for action in problem.domain.durative_actions.values() for effect in action.end.effects]
    unproved = timed | {atom.predicate for effect in ends for atom in effect.deletes}
    for invariant in holding_in(problem.domain, state.facts):
        if invariant in regularities.invariants and unproved.isdisjoint(invariant.positions):
            clashes += [facts for facts in groups(invariant, wanted).values() if len(facts) > 1]
    changing = problem.domain.fluents | problem.domain.derived | timed
    for atom in (part.part for part in parts if isinstance(part, Not)):
        if isinstance(atom, Atom) and atom.predicate not in changing and atom in problem.init:
            message = f"the goal (not {atom}) cannot be reached: no action changes '{atom.predicate}'"
            yield Symptom("error", FindingKind.UNREACHABLE, message, ":goal", atom, (atom,))
    for clash in clashes:
        message = f"the goal contradicts itself: {listed(clash)} can never be true together"
        atoms = tuple(part for part in clash if isinstance(part, Atom))
        yield Symptom("error", FindingKind.CONTRADICTION, message, ":goal", atoms[0], atoms)
    yield from unvalued_in_goal(problem)


def _constraints(problem: Problem, regularities: Regularities) -> Iterator[Symptom]:
    for rule in State(problem).follow_rules():
        message = f"the initial state breaks the constraint {rule}"
        yield Symptom("error", FindingKind.BROKEN_CONSTRAINT, message, ":constraints")


def _preferences(problem: Problem, regularities: Regularities) -> Iterator[Symptom]:
    if not problem.preference_names:
        return
    state, linear = State(problem), penalties(problem)
    state.follow_rules()
    for violation in state.preferences.lost():
        message = f"the initial state violates {violation}, so no plan can keep it"
        yield Symptom("warning", "lost-preference", message, ":constraints")
    for name in (name for name, weight in linear.weights.items() if not weight) if linear else ():
        message = f"the metric sets no price on the preference {name}, so no plan heeds it"
        yield Symptom("warning", "idle-preference", message, ":metric")


def _named(problem: Problem) -> set[str]:
    named = {arg for atom in (*problem.init, *problem.values) for arg in atom.args}
    named.update(arg for literal in problem.timed_literals for arg in literal.atom.args)
    named.update(name for rule in problem.all_rules for name in rule.objects)
    return named.union(objects_in(problem.goal), problem.domain.constants)


def _idle_objects(problem: Problem, regularities: Regularities) -> Iterator[Symptom]:
    named = _named(problem)
    # Objects that an action can take without any fact about them, such as rooms, may well stand idle.
    usable = set()
    for action in problem.domain.actions.values():
        constrained = {arg for atom in required_atoms(action.precondition) for arg in atom.args}
        usable |= {types for name, types in action.parameters if name not in constrained}
        usable |= {types for effect in action.effects for _, types in effect.variables}
    # So may spare values, such as colours, which facts ascribe to other things but are never about.
    subjects = {parameters[0].types for parameters in problem.domain.predicates.values() if parameters}
    taken = {types for action in problem.domain.actions.values() for _, types in action.parameters}
    # And so may what is off the map, such as a wall or a spare direction, unless the examples have none.
    on_a_map = {
        parameter.types
        for name, parameters in problem.domain.predicates.items()
        if len(parameters) > 1 and name not in problem.domain.fluents
        for parameter in parameters
    } - {(OBJECT,)}
    spare = {e.objects[name] for e in regularities.examples for name in e.objects.keys() - _named(e)}

    def is_among(kind: str, options: Iterable[tuple[str, ...]]) -> bool:
        return any(problem.domain.fits(kind, types) for types in options)

    for name, kind in problem.objects.items():
        if name in named or is_among(kind, usable) or kind in spare:
            continue
        if not regularities.examples and is_among(kind, on_a_map):
            continue
        if kind == OBJECT or (is_among(kind, subjects) and is_among(kind, taken)):
            yield Symptom("warning", "idle-object", f"object '{name}' appears in no fact", ":objects", name)


class _SymptomLocator:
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
        if not self.source.text:
            return symptom.finding()
        section, about = symptom.section, str(symptom.about).lower()
        offset = self._offsets.get((section, about), self._offsets.get((section, ""), 0))
        found = self.source.finding(offset, symptom.message, symptom.severity, symptom.kind)
        return replace(found, atoms=symptom.atoms, fix=symptom.fix, reason=symptom.reason)
