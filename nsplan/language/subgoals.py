"""Asks a model for subgoals."""

from __future__ import annotations

import re
from collections.abc import Sequence

from nsplan.budget import Budget
from nsplan.domains import Example, folder_of
from nsplan.errors import PDDLError, ReplyCutOffError
from nsplan.language.asking import Rejected, ask, dialogue, prompt
from nsplan.language.grammars import calls
from nsplan.language.plans import domain_text, task_text
from nsplan.language.replies import answer_part
from nsplan.models import ModelLike, Request, resolve
from nsplan.pddl import Formula, Problem, parse_condition
from nsplan.pddl.model.formulas import conjuncts

_LINE_START = re.compile(r"[\s*`>\-]*+(?:(?:subgoal|step)?\s*+\d++\s*+[.:)]?)?[\s*`]*+(?:\(:goal\b)?", re.I)


class SubgoalWriter:
    def __init__(self, model: ModelLike, examples: Sequence[Example] | None, repairs: int) -> None:
        self.model, self.examples, self.repairs = resolve(model), examples, repairs

    def propose(self, problem: Problem, budget: Budget) -> list[Formula] | None:
        """Subgoals over the problem's own predicates and objects, or None if the model gives none."""
        examples = folder_of(problem.domain).examples if self.examples is None else self.examples
        shots = [(task_text(e.problem), _written(e.subgoals)) for e in examples if e.subgoals]
        domain, most = problem.domain, len(conjuncts(problem.goal)) + 2
        atom = calls(problem, {name: p for name, p in domain.predicates.items() if name in domain.fluents})
        line = rf"{atom}(?: {atom})*"
        request = Request(
            dialogue(prompt("subgoals", domain=domain_text(problem)), shots, task_text(problem)),
            temperature=0,
            grammar=atom and rf"{atom}(?: {atom}){{0,{most}}}(?:\n{line}){{0,{most}}}",
        )
        try:
            return ask(
                self.model, request, lambda text: _read(problem, text), budget, "subgoals", self.repairs
            )
        except (Rejected, ReplyCutOffError) as error:
            budget.journal.note("subgoals", f"none could be used: {error}")
            return None


def _written(subgoals: Sequence[Formula]) -> str:
    """One a line, without what the line before has said: subgoals are made cumulative afterwards."""
    parts = [conjuncts(subgoal) for subgoal in subgoals]
    fresh = (
        [part for part in now if part not in before] for before, now in zip([(), *parts], parts, strict=False)
    )
    return "\n".join(" ".join(map(str, line)) for line in fresh if line)


def _read(problem: Problem, reply: str) -> list[Formula]:
    texts: list[str] = []
    open_brackets = 0
    for line in answer_part(reply).splitlines():
        line = line.split(";")[0].replace("`", "")
        start = _LINE_START.match(line)
        assert start
        if open_brackets > 0:
            texts[-1] += f" {line}"
        elif line[start.end() :].lstrip().startswith("(") or "(:goal" in start[0].lower():
            texts.append(re.sub(r"(?i)\(:goal\b", "(and", line[line.index("(") :]))
        else:
            continue
        open_brackets = texts[-1].count("(") - texts[-1].count(")")
    subgoals, complaints = [], []
    for number, text in enumerate(texts, 1):
        try:
            subgoals.append(parse_condition(problem, text[: text.rfind(")") + 1].replace(",", " ") or text))
        except PDDLError as error:
            complaints += [f"subgoal {number}: {finding.message}" for finding in error.findings]
    if complaints or not subgoals:
        raise Rejected("\n".join(complaints) or "no subgoal was found; write one a line, in PDDL")
    return subgoals
