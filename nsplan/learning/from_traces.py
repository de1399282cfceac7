"""Learns the preconditions and effects of a domain's actions from traces."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Set
from dataclasses import replace

from nsplan.domains import DomainLike, open_domain
from nsplan.errors import Finding, InputError
from nsplan.execution.record.episode import Episode
from nsplan.learning.evidence import Evidence
from nsplan.learning.result import DomainResult
from nsplan.learning.safe_models import ActionModel, noisy_model, safe_model
from nsplan.learning.traces import TraceLike, transitions
from nsplan.pddl import And, Formula, parse_domain
from nsplan.pddl.model.actions import Action, Effect
from nsplan.pddl.model.formulas import Not
from nsplan.pddl.model.frozen import FrozenDict

_MAX_NOISE = 0.5


def learn_domain(
    signature: DomainLike, traces: Iterable[TraceLike] | TraceLike, *, noise: float = 0, prune: bool = False
) -> DomainResult:
    """Learn the signature's actions from episodes, their logs or trajectory files.

    A plan of the learned domain works in the true one. Two options give that up: `noise`, the chance that
    a fact is misread, and `prune`, which drops negative and static preconditions that no failed step needs.
    """
    if not isinstance(noise, int | float) or not 0 <= noise < _MAX_NOISE:
        raise InputError(
            f"noise is the chance that a fact is misread, from 0 to below {_MAX_NOISE}: {noise!r}"
        )
    is_text = isinstance(signature, str) and "(define" in signature.lower()
    folder = open_domain(parse_domain(str(signature)) if is_text else signature)
    domain = folder.domain
    if domain.features or domain.derived:
        raise InputError("a signature cannot have durative actions, changing numbers or derived predicates")
    evidence = {name: Evidence(domain, action) for name, action in domain.actions.items()}
    if isinstance(traces, str | os.PathLike | Episode) or not isinstance(traces, Iterable):
        traces = [traces]
    for number, trace in enumerate(traces, 1):
        for seen in transitions(domain, trace, number):
            evidence[seen.step.name].add(seen, noise > 0)
    models = {
        name: noisy_model(shown, noise) if noise else safe_model(shown)
        for name, shown in evidence.items()
        if shown.successes
    }
    if not models:
        raise InputError(
            "the traces hold no successful step that ran alone, with no other robot moving, and with the "
            "whole state observed before and after it"
        )
    fluents = {atom.predicate for model in models.values() for atom in (*model.adds, *model.deletes)}
    actions, changes, doubts = {}, [], []
    for name, shown in evidence.items():
        if name not in models:
            doubts.append(_doubt(f"'{name}' was never seen to succeed, and is left out", "unseen-action"))
            continue
        actions[name], found = _action(shown, models[name], fluents, prune)
        changes.append(f"learned '{name}' from {shown.successes} steps and {shown.failures.total()} failures")
        doubts += found
    if noise:
        doubts.append(_doubt("the observations are taken to be noisy, so a plan may fail", "unsafe"))
    learned = replace(domain, actions=FrozenDict(actions))
    phrases = FrozenDict({name: said for name, said in folder.action_phrases.items() if name in actions})
    examples = tuple(replace(e, problem=replace(e.problem, domain=learned)) for e in folder.examples)
    folder = replace(folder, domain=learned, action_phrases=phrases, examples=examples)
    return DomainResult(folder, tuple(changes), tuple(doubts))


def _action(
    evidence: Evidence, model: ActionModel, fluents: Set[str], prune: bool
) -> tuple[Action, list[Finding]]:
    name, doubts = evidence.action.name, []
    literals: list[Formula] = [*model.true, *map(Not, model.false)]
    # Each failure is explained by any one of the preconditions that it broke.
    causes: list[set[Formula]] = [
        {*(atom for atom in model.true if atom not in held), *(Not(a) for a in model.false if a in held)}
        for held in evidence.failures
    ]
    if not all(causes):
        doubts.append(_doubt(f"'{name}' also failed where all its preconditions held", "unexplained-failure"))
    causes = [cause for cause in causes if cause]
    if prune and causes:
        suspects: list[Formula] = [Not(atom) for atom in reversed(model.false)]
        suspects += [atom for atom in model.true if atom.predicate not in fluents]
        if dropped := list(_needless(suspects, causes)):
            literals = [literal for literal in literals if literal not in dropped]
            doubts.append(
                _doubt(f"a step of '{name}' may fail or do more, without {_listed(dropped)}", "unsafe")
            )
    confirmed = {literal for cause in causes if len(cause) == 1 for literal in cause}
    if unconfirmed := [literal for literal in literals if literal not in confirmed]:
        doubts.append(_doubt(f"no failure shows that '{name}' needs {_listed(unconfirmed)}", "precondition"))
    guards = [guard for guard in model.guards if guard not in literals]
    if guards:
        doubts.append(_doubt(f"the effects of '{name}' are known only where {_listed(guards)}", "effect"))
    effects = (Effect(tuple(model.adds), tuple(model.deletes)),) if model.adds or model.deletes else ()
    return replace(evidence.action, precondition=And((*literals, *guards)), effects=effects), doubts


def _needless(suspects: list[Formula], causes: list[set[Formula]]) -> Iterator[Formula]:
    """The suspects that can go, in turn, while every failure keeps a cause."""
    remaining = [set(cause) for cause in causes]
    for literal in suspects:
        if {literal} not in remaining:
            for cause in remaining:
                cause.discard(literal)
            yield literal


def _listed(conditions: Iterable[Formula]) -> str:
    return " ".join(map(str, conditions))


def _doubt(message: str, kind: str) -> Finding:
    return Finding("warning", message, kind=kind)
