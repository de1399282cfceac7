"""Checks a draft against the domain and the words, whoever wrote it."""

from __future__ import annotations

from dataclasses import replace

from nsplan.analysis.checking.diagnosis import diagnose
from nsplan.budget import Budget
from nsplan.errors import Finding, FindingKind
from nsplan.language.accounts import unplaced
from nsplan.language.drafts import Draft, first_few
from nsplan.language.formulation import Formulation, Origin
from nsplan.language.mentions import Mentions
from nsplan.language.objectives import named
from nsplan.pddl import Formula
from nsplan.pddl.model.formulas import objects_in
from nsplan.pddl.model.frozen import FrozenDict


def review(draft: Draft, budget: Budget, is_exact: bool = False) -> tuple[Formulation, str]:
    """What was understood, and the complaint to send back if a model could mend an error in it."""
    task, problem = draft.task, draft.problem()
    symptoms = diagnose(problem, task.vocabulary.regularities, budget)
    if not task.request or not draft.goal or task.is_partial:
        symptoms = [
            symptom
            for symptom in symptoms
            if symptom.kind in ("conflict", "cycle", FindingKind.CONTRADICTION)
        ]
    if not is_exact:
        _check_objects(draft)
    _check_deadlines(draft)
    repairable = [*draft.faults, *(symptom.finding() for symptom in symptoms)]
    findings = sorted([*draft.findings, *repairable], key=lambda finding: finding.severity)
    formulation = Formulation(
        problem,
        _errors(findings),
        FrozenDict[Formula, Origin](draft.init.items()),
        FrozenDict(draft.goal),
        tuple(findings),
        description=task.description,
        rule_origins=FrozenDict(draft.rules),
        objective_origins=FrozenDict(zip(named(draft.objectives), draft.objectives.values(), strict=True)),
        number_origins=FrozenDict(draft.number_origins),
        _denied=frozenset(draft.denied),
        unplaced=FrozenDict(unplaced(draft) if task.request and not is_exact else {}),
    )
    if draft.assumed and task.request:
        said = FrozenDict(
            {fact: origin for fact, origin in formulation.origins.items() if fact not in draft.assumed}
        )
        without = replace(problem, init=problem.init.difference(draft.assumed))
        formulation = replace(formulation, _rivals=(replace(formulation, problem=without, origins=said),))
    if task.request and not (draft.goal or draft.objectives) and not (draft.rules and task.is_in_dialogue):
        no_goal = f'no goal was found in the words, which end "{task.sentences[-1].text}"'
        return replace(formulation, problem=None, message=formulation.message or no_goal), ""
    return formulation, "" if _errors(draft.findings) else _errors(repairable)


def _errors(findings: list[Finding]) -> str:
    return "\n".join(finding.message for finding in findings if finding.severity == "error")


def _check_deadlines(draft: Draft) -> None:
    if not draft.task.domain.durative_actions:
        for origin in dict.fromkeys(origin for rule, origin in draft.rules.items() if rule.times):
            draft.refuse(f'"{origin.text}" has a deadline, but the domain\'s actions have no durations')


def _check_objects(draft: Draft) -> None:
    """When the objects are known, only words about the scene can add one."""
    task = draft.task
    if task.image or task.is_partial or not (task.knows_objects or task.scene):
        return
    new = draft.objects.keys() - task.known.objects.keys()
    wanted = {name for part in draft.goal for name in objects_in(part)}
    wanted.update(*(objective.objects for objective in draft.objectives))
    mentions, asking = Mentions(draft.objects), draft.asking
    describing = [
        s for s in task.sentences if s.source == "scene" or (s.source == "text" and s.text not in asking)
    ]
    described = {name for s in describing for mention in mentions.find(s.words) for name in mention.names}
    if not task.knows_objects:
        requested = {
            name for s in task.sentences if s.source == "request" for name in mentions.named(s.words)
        }
        placed = {atom.args[0] for atom in draft.init if atom.args}
        if guessed := sorted(new & wanted & requested & placed - described):
            draft.warn("assumed", f"assumed where {first_few(guessed, ', ')} is, which the scene lacks")
    elif strangers := sorted((new if task.facts else new & wanted) - described):
        draft.fault(f"the scene has no {first_few(strangers, ', ')}, and a request cannot add an object")
