"""A capable model reads the whole text in one call, and accounts for each sentence or writes PDDL."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from nsplan.analysis.structure.completion import Occupancy
from nsplan.errors import PDDLError
from nsplan.language.asking import Rejected, dialogue, fragment, prompt
from nsplan.language.compact import expand, expand_facts
from nsplan.language.drafts import Ambiguity, Draft, Refusal, blank_draft, first_few, said_in
from nsplan.language.entries import Account, read_account, schema
from nsplan.language.formulation import Origin
from nsplan.language.objectives import Objective, parse_objectives
from nsplan.language.replies import last_definition
from nsplan.language.task import TaskText
from nsplan.language.tracing import trace, trace_objectives
from nsplan.models import Request
from nsplan.pddl import Atom, Formula, Not, Problem, parse, parse_condition
from nsplan.pddl.model.constraints import Constraint
from nsplan.pddl.model.domain import TOTAL_COST
from nsplan.pddl.model.formulas import OBJECT, bind, bind_expression, conjuncts, value_text
from nsplan.pddl.reading.parser import parse_constraints


def request_for(task: TaskText) -> Request:
    folder, vocabulary = task.folder, task.vocabulary
    meanings = [
        f"{vocabulary.declaration(name)}: {meaning}"
        for name in folder.domain.predicates
        if (meaning := vocabulary.meaning(name))
    ]
    meanings += [fragment("time_unit", unit=folder.time_unit)] * bool(folder.time_unit)
    examples = [prompt("formulate_example", text=e.text.strip(), problem=e.problem) for e in folder.examples]
    system = prompt(
        "formulate", domain=folder.domain, meanings="\n".join(meanings), examples="\n\n".join(examples)
    )
    parts = [_numbered(task)]
    if task.history:
        parts.insert(0, prompt("history", history="\n".join(task.history)))
    if task.objects or task.facts or task.values:
        known = [*map(str, task.facts), *(value_text(term, value) for term, value in task.values.items())]
        parts.insert(
            0,
            prompt(
                "partly_known" if task.is_partial else "known",
                objects=_declared(task.objects),
                facts=" ".join(known),
            ),
        )
    parts += [prompt("answered", question=question, answer=answer) for question, answer in task.answers]
    images = (task.image,) if task.image else ()
    return Request(dialogue(system, (), "\n\n".join(parts), images), temperature=0, schema=schema(task))


def read_reply(task: TaskText, reply: str) -> Draft:
    """Raises `Rejected` for a reply to send back, and `Refusal` or `Ambiguity` if the model says so."""
    if text := last_definition(reply, "problem"):
        draft = _from_problem(task, _parse(task, text))
    elif verdict := re.search(r"^\W*+(CANNOT|QUESTION)\W*?:\W*(.*)", reply, re.M):
        if verdict[1] == "QUESTION":
            raise Ambiguity(verdict[2])
        raise Refusal(f"the domain cannot express the request: {verdict[2]}")
    else:
        draft = _from_account(task, read_account(reply, len(task.sentences)))
    _keep_known_facts(draft)
    draft.infer_the_rest(mirror=False)
    return draft


def _numbered(task: TaskText) -> str:
    lines, headed = [], set()
    for number, sentence in enumerate(task.sentences, 1):
        if sentence.source not in headed:
            lines.append(fragment(f"heading_{sentence.source}"))
            headed.add(sentence.source)
        lines.append(f"[{number}] " + "\n".join(sentence.lines))
    return "\n".join(lines if task.request else [*lines, fragment("no_request")])


def _declared(objects: Mapping[str, str]) -> str:
    return " ".join(f"{name} - {kind}" for name, kind in objects.items())


def _parse(task: TaskText, text: str) -> Problem:
    """The known objects need not be declared again."""
    domain = task.domain
    section = re.search(r"\(\s*+:objects\b([^()]*+)", text, re.I)
    declared = set(section[1].lower().split()) if section else set()
    if missing := _declared({n: kind for n, kind in task.objects.items() if n.lower() not in declared}):
        if section:
            text = f"{text[: section.start(1)]} {missing} {text[section.start(1) :]}"
        else:
            text = re.sub(
                r"(?i)\(\s*+:(?:init|goal)\b", lambda m: f"(:objects {missing}) {m[0]}", text, count=1
            )
    try:
        return parse(domain, expand(domain, text), strict=True)
    except PDDLError as error:
        raise Rejected("\n".join(finding.message for finding in error.findings)) from None


def _parse_parts(task: TaskText, objects: Mapping[str, str], init: Iterable[str] = ()) -> Problem:
    body = f"(:objects {_declared(objects)}) (:init {' '.join(init)}) (:goal (and))"
    return _parse(task, f"(define (problem task) (:domain {task.domain.name}) {body})")


def _start(task: TaskText, problem: Problem) -> tuple[Draft, dict[str, str]]:
    """A draft with the problem's objects, and the caller's spelling of each."""
    spelling = {name: task.known.spellings.get(name.lower(), name) for name in problem.objects}
    draft = blank_draft(task)
    for name, kind in problem.objects.items():
        if task.domain.fits(kind, [draft.objects.get(spelling[name], kind)]):
            draft.objects[spelling[name]] = kind
    draft.minimize_cost = problem.minimize_cost
    return draft, spelling


def _from_problem(task: TaskText, problem: Problem) -> Draft:
    draft, spelling = _start(task, problem)
    init = frozenset(atom.bind(spelling) for atom in problem.init)
    rules = tuple(rule.bind(spelling) for rule in problem.constraints)
    values = {term.bind(spelling): value for term, value in problem.values.items()}
    trace(
        draft,
        replace(problem, init=init, values=values, goal=bind(problem.goal, spelling), constraints=rules),
    )
    wishes = [wish.bind(spelling) for wish in problem.preferences if wish not in task.domain.preferences]
    objectives = [Objective(wish, None) for wish in wishes]
    if metric := problem.metric:
        objectives.append(
            Objective(metric._replace(expression=bind_expression(metric.expression, spelling)), 1)
        )
    trace_objectives(draft, objectives)
    repeated = {atom.predicate for atom in init.intersection(task.facts)} - task.domain.fluents
    if omitted := [atom for atom in task.facts if atom.predicate in repeated and atom not in init]:
        draft.fault(
            f"the problem leaves out {first_few(omitted)}, which is known to be true; "
            "a known fact cannot be taken away, even to keep a rule"
        )
    return draft


def _from_account(task: TaskText, account: Account) -> Draft:
    for entry in account.entries:
        if entry.kind == "inexpressible":
            text = task.sentences[entry.sentence - 1].text
            raise Refusal(f'the domain cannot express "{text}": {entry.note}')
    if question := next((entry for entry in account.entries if entry.kind == "ambiguous"), None):
        raise Ambiguity(f'In "{task.sentences[question.sentence - 1].text}": {question.note}')
    names = [*account.objects, *account.objects.values()]
    if wrong := [name for name in names if re.search(r"[\s();]", name)]:
        raise Rejected(f"names have no spaces or brackets, but there is {wrong[0]!r}")
    objects = account.objects if task.domain.types else dict.fromkeys(account.objects, OBJECT)
    draft, _ = _start(task, _parse_parts(task, objects))
    reader = _FactReader(draft, account.objects)
    for entry in account.entries:
        sentence = task.sentences[entry.sentence - 1]
        origin = said_in(sentence, "model")
        if entry.kind == "constraint":
            if not entry.facts:
                draft.refuse(
                    f'"{sentence.text}" restricts how the goal is reached, in a way that no rule holds'
                )
            draft.rules |= dict.fromkeys(reader.constraints(entry.facts), origin)
        elif entry.kind == "objective":
            if not entry.facts:
                draft.refuse(f'"{sentence.text}" says what is better, in a way that no objective holds')
            draft.objectives |= dict.fromkeys(reader.objectives(entry.facts), origin)
        elif entry.kind == "goal":
            draft.goal |= dict.fromkeys(reader.conditions(entry.facts), origin)
        else:
            reader.add_to_scene(entry.facts, origin)
    reader.add_to_scene(account.unsaid, Origin("model"))
    if reader.errors:
        raise Rejected("\n".join(reader.errors))
    return draft


class _FactReader:
    """Collects every error, so that one repair can mend them all."""

    def __init__(self, draft: Draft, kinds: Mapping[str, str]) -> None:
        self.draft, self.context, self._kinds = draft, draft.problem(), kinds
        self.errors: list[str] = []

    def conditions(self, texts: Iterable[str]) -> list[Formula]:
        try:
            text = expand_facts(self.context, "\n".join(texts), self._kinds)
            return list(conjuncts(parse_condition(self.context, text))) if text.strip() else []
        except PDDLError as error:
            self.errors += [finding.message for finding in error.findings]
            return []

    def constraints(self, texts: Iterable[str]) -> tuple[Constraint, ...]:
        try:
            return parse_constraints(self.context, texts)
        except PDDLError as error:
            self.errors += [finding.message for finding in error.findings]
            return ()

    def objectives(self, texts: Iterable[str]) -> list[Objective]:
        try:
            return [objective for text in texts for objective in parse_objectives(self.context, text)]
        except PDDLError as error:
            self.errors += [finding.message for finding in error.findings]
            return []

    def add_to_scene(self, texts: list[str], origin: Origin) -> None:
        costs = [text for text in texts if re.match(r"\(\s*+=\s*+\(", text)]
        if costs:
            for term, value in _parse_parts(self.draft.task, self.draft.objects, costs).values.items():
                self.draft.set_number(term, value, origin)
            self.draft.minimize_cost = any(action.costs for action in self.context.domain.actions.values())
        for fact in self.conditions(text for text in texts if text not in costs):
            if isinstance(fact, Not) and isinstance(fact.part, Atom):
                self.draft.denied.add(fact.part)
            elif isinstance(fact, Atom) and fact.predicate not in ("=", *self.context.domain.derived):
                self.draft.init.setdefault(fact, origin)
            else:
                self.errors.append(f"the scene is plain facts, which {fact} is not")


def _keep_known_facts(draft: Draft) -> None:
    """What the caller or a world has reported wins over what the words say of the scene."""
    task = draft.task
    occupancy = Occupancy(task.vocabulary.regularities, task.facts)
    clashing = [
        a for a, origin in draft.init.items() if origin.source != "caller" and not occupancy.admits(a)
    ]
    for atom in clashing:
        del draft.init[atom]
    if left_out := [*clashing, *(Not(atom) for atom in task.facts if atom in draft.denied)]:
        draft.warn("conflict", f"left out {first_few(left_out)}, against which the known facts speak")
    if task.facts:
        draft.assumed += (atom for atom, origin in draft.init.items() if origin.source == "model")
    # A counter that starts from nothing is no claim about the scene.
    unsaid = [term for term, origin in draft.number_origins.items() if origin.source == "model"]
    if numbers := [value_text(term, draft.values[term]) for term in unsaid if term.predicate != TOTAL_COST]:
        draft.warn("assumed", f"assumed {first_few(numbers)}, which the words do not say")
