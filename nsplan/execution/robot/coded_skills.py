"""A world whose skills a model writes, from the signatures and docstrings of primitives."""

from __future__ import annotations

import inspect
import keyword
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from nsplan.budget import Budget
from nsplan.domains import DomainFolder, folder_of
from nsplan.errors import InputError
from nsplan.execution.robot.calls import possible_calls
from nsplan.execution.robot.interpreter import Program
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.tries import count_another_try, has_another_try
from nsplan.execution.robot.waiting import step_budget, stoppable
from nsplan.execution.robot.world import Observation, as_observation
from nsplan.language.asking import Rejected, dialogue, prompt, reply_to, with_repairs
from nsplan.language.grammars import one_of
from nsplan.language.guided.interview import Blank, Interview
from nsplan.language.phrasing import say_step
from nsplan.language.replies import code_part
from nsplan.models import Message, ModelLike, Request, resolve
from nsplan.models.abilities import abilities_of
from nsplan.pddl import Domain, Step

_MAX_LINES = 8
_MAX_CHOSEN = 3
_MAX_FACTS = 60


class CodedSkills:
    """Has a model write each action as calls to `primitives`. The code is interpreted, never `exec`uted.

    An error goes back to the model, at most `repairs` times a step. Code that worked is kept in `code` and
    used for later steps of that action; `attempts` holds all that was tried, each with its error.
    Each attempt that calls a primitive is a try of the step, and counts toward the episode's `retries`.

    As in JSON, a list may stand for a tuple, a dict for a dataclass, and a value for an enum's member; the
    primitive gets the annotated type. A failure counts even if the code assigns it to a variable that it
    never reads. A programming error in a primitive is raised, unless the model may have caused it: a
    `KeyError` or `IndexError` in a call with arguments, or a `TypeError` or `AttributeError` in a call with
    an unchecked one.

    A small model writes no code, but chooses among the well-typed calls, if there are at most 60.
    """

    def __init__(
        self,
        primitives: Iterable[Callable[..., Any]] | Mapping[str, Callable[..., Any]],
        observe: Callable[[], object] | None = None,
        *,
        model: ModelLike | None = None,
        repairs: int = 4,
    ) -> None:
        named = (
            primitives
            if isinstance(primitives, Mapping)
            else {getattr(f, "__name__", ""): f for f in primitives}
        )
        if not named or not all(name.isidentifier() and callable(f) for name, f in named.items()):
            raise InputError("primitives are named functions, or a mapping from names to functions")
        self.primitives, self.model, self.repairs = dict(named), resolve(model), repairs
        self.code: dict[str, str] = {}
        self.attempts: list[tuple[Step, str, str]] = []
        self._observe = observe
        self._folder: DomainFolder | None = None

    def prepare(self, domain: Domain) -> None:
        self._folder = folder_of(domain)

    def observe(self) -> Observation:
        return as_observation(self._observe()) if self._observe else Observation()

    def step(self, step: Step) -> Outcome:
        variables = self._variables(step)
        code, earlier = self.code.get(step.name, ""), list[Program]()
        budget = step_budget()

        def attempt(complaint: str) -> Outcome:
            nonlocal code
            if complaint or not code:
                code = stoppable(lambda: self._write(step, variables, code, complaint, budget), budget)
            return self._run(step, code, variables, earlier)

        try:
            return with_repairs(attempt, budget, "code", self.repairs)
        except Rejected as error:
            return Outcome(False, str(error).splitlines()[0])

    def _write(
        self, step: Step, variables: Mapping[str, str], earlier: str, complaint: str, budget: Budget
    ) -> str:
        """A small model chooses among the possible calls, and any other writes the code."""
        if abilities_of(self.model).is_small and (calls := possible_calls(self.primitives, variables)):
            failed = {code for tried, code, error in self.attempts if error and tried.name == step.name}
            calls = [call for call in calls if call not in failed] or calls
            answers = Interview(self.model, budget).fill(
                "calls",
                {"": Blank(calls, _MAX_CHOSEN, may_be_empty=False)},
                functions=self._functions(),
                task=self._task(step, variables),
                complaint=complaint and f"\nThis failed: {earlier}\n{complaint.splitlines()[0]}",
                options="; ".join(calls),
            )
            return "\n".join(answer.option for answer in answers[""])
        request = self._request(step, variables)
        if complaint:
            latest = Message("assistant", earlier), Message("user", prompt("repair", complaint=complaint))
            request = replace(request, messages=request.messages + latest)
        return textwrap.dedent(code_part(reply_to(self.model, request, budget))).strip()

    def _run(self, step: Step, code: str, variables: Mapping[str, str], earlier: list[Program]) -> Outcome:
        """`earlier` has the code that has called a primitive in this call of `step`, and failed."""
        program = None
        try:
            program = Program(code, self.primitives, variables)
            if earlier:
                count_another_try()
            outcome = program.run()
        except Rejected as error:
            self.attempts.append((step, code, str(error)))
            if program is None:
                raise
            earlier += [program] if program.has_called else []
            if earlier and not has_another_try():
                return Outcome(False, str(error).splitlines()[0])
            done = [call for each in earlier for call in each.calls]
            seen = self.observe()
            state = seen.text or " ".join(sorted(map(str, seen.facts or ()))[:_MAX_FACTS]) or "unknown"
            raise Rejected(
                prompt("resume", error=error, done="; ".join(done) or "nothing", state=state)
            ) from None
        self.attempts.append((step, code, ""))
        # Code that names this step's objects, or only finishes it, would be wrong for another.
        if not any(each.calls for each in earlier) and program.literals.isdisjoint(step.args):
            self.code[step.name] = code
        return outcome

    def _variables(self, step: Step) -> dict[str, str]:
        action = self._folder.domain.actions.get(step.name) if self._folder else None
        names = (
            [p.name[1:] for p in action.parameters] if action else [f"x{n}" for n in range(len(step.args))]
        )
        names = [re.sub(r"\W|^(?=\d)", "_", name) for name in names]
        names = [name + "_" * (keyword.iskeyword(name) or name in self.primitives) for name in names]
        return dict(zip(names, step.args, strict=True))

    def _functions(self) -> str:
        return "\n".join(_documented(name, function) for name, function in self.primitives.items())

    def _task(self, step: Step, variables: Mapping[str, str]) -> str:
        general = Step(step.name, tuple(variables))
        return say_step(self._folder, general) if self._folder else " ".join([step.name, *variables])

    def _request(self, step: Step, variables: Mapping[str, str]) -> Request:
        example, answer = prompt("code_example").split("\n---\n")
        question = prompt(
            "code_task",
            functions=self._functions(),
            variables="\n".join(f"{name} = {value!r}" for name, value in variables.items()),
            task=self._task(step, variables),
        )
        messages = dialogue(prompt("code"), [(example, answer)], question)
        return Request(messages, temperature=0, grammar=self._grammar())

    def _grammar(self) -> str:
        value = r"""(?:[a-z_][a-z_0-9]{0,30}|'[a-zA-Z0-9_ .-]{1,40}'|-?[0-9.]{1,8})"""
        call = one_of(self.primitives)
        argument = rf"(?:{value}|{call}\((?:{value}(?:, {value}){{0,3}})?\))"
        line = rf"(?:[a-z_]{{1,20}} = )?{call}\((?:{argument}(?:, {argument}){{0,5}})?\)"
        return rf"{line}(?:\n{line}){{0,{_MAX_LINES - 1}}}"


def _documented(name: str, function: Callable[..., Any]) -> str:
    signature = str(inspect.signature(function)).replace("'", "")
    return f"{name}{signature}: {' '.join((inspect.getdoc(function) or '').split())}"
