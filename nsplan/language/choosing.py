"""Has a model choose the next skill in a dialogue."""

from __future__ import annotations

import re
from collections.abc import Sequence

from nsplan.budget import Budget
from nsplan.errors import PromptTooLongError
from nsplan.language.asking import Rejected, ask, fragment, prompt
from nsplan.language.grammars import one_of
from nsplan.language.guided.interview import Interview, can_be_option
from nsplan.models import Message, Model, Request
from nsplan.models.abilities import abilities_of

DONE = "done"
REACHED = "the goal is reached"

_REPAIRS = 2
_QUESTION = r"ask: [A-Za-z][A-Za-z0-9 ,'-]{3,80}\?"
_FEEDBACK = ("goal", "scene", "progress")
_OPENING = ("human", "goal")


class SkillPicker:
    def __init__(self, model: Model, budget: Budget, context: int) -> None:
        self.model, self.budget, self.context = model, budget, context
        self._opening: list[tuple[str, str]] = []
        self._turns: list[tuple[str, str]] = []

    def hear(self, speaker: str, text: str) -> None:
        line = speaker, text[: self.context // 2]
        if speaker in _OPENING:
            if speaker == "human":
                self._opening.clear()  # A new request takes the place of the last.
            self._opening.append(line)
        if speaker not in _OPENING or self._turns:
            self._turns.append(line)
        if sum(len(said) for _, said in self._turns) > self.context:
            self._forget()

    def choose(self, options: Sequence[str], may_ask: bool) -> str:
        """One of the options, `DONE`, or "ask: " and a question. Raises `Rejected` if it is none of those."""
        if abilities_of(self.model).is_small and not may_ask and all(map(can_be_option, options)):
            return self._choose_closed(options)
        known = {_plain(option): option for option in (*options, DONE)}

        def read(reply: str) -> str:
            for line in reply.splitlines():
                line = re.sub(r"(?i)^\W*+robot\W*?:", "", line)
                if _plain(line) in known:
                    return known[_plain(line)]
                if may_ask and (question := re.match(r"(?i)\W*+ask\s*+:\s*+(.+)", line)):
                    return f"ask: {question[1].strip()}"
            raise Rejected(f"'{reply.strip()[:100]}' is not one of the skills that can run now")

        grammar = one_of([*options, DONE])
        if may_ask:
            grammar += f"|{_QUESTION}"
        while True:
            request = Request(self._messages(options, may_ask), temperature=0, grammar=grammar)
            try:
                return ask(self.model, request, read, self.budget, "choose", _REPAIRS)
            except PromptTooLongError:
                if len(self._turns) < 2:
                    raise
                self._forget()

    def _choose_closed(self, options: Sequence[str]) -> str:
        """A small model loses its way in a dialogue, so it gets the latest of each kind of feedback.

        It is not offered what it has already done in the same scene, nor `DONE` against the progress report.
        """
        latest: dict[str, str] = dict(self._opening)
        taken: list[tuple[str | None, str]] = []
        for speaker, text in self._turns:
            if speaker == "robot":
                taken.append((latest.get("scene"), text))
            elif speaker == "success" and text != "yes":
                del taken[-1:]
            elif speaker == "human":
                latest.pop("progress", None)
            latest[speaker] = text
        if latest.get("progress") == REACHED:
            return DONE
        fresh = [option for option in options if (latest.get("scene"), option) not in taken] or [*options]
        if "goal" not in latest or not fresh:
            fresh.append(DONE)
        lines = [f"{name.capitalize()}: {latest[name]}" for name in _FEEDBACK if name in latest]
        if taken:
            lines.append(fragment("done_so_far", skills="; ".join(skill for _, skill in taken)))
        answer = Interview(self.model, self.budget).choose(
            "skill", fresh, request=latest["human"], latest="\n".join(lines), options="; ".join(fresh)
        )
        if not answer.option:
            raise Rejected("the reply is not one of the skills that can run now")
        return answer.option

    def _forget(self) -> None:
        # Half at a time, so that a cached prefix serves many turns.
        del self._turns[: len(self._turns) // 2]

    def _messages(self, options: Sequence[str], may_ask: bool) -> tuple[Message, ...]:
        system, example = prompt("monologue").split("\n\n")
        turns = [
            (name.lower(), text) for name, text in (line.split(": ", 1) for line in example.splitlines())
        ]
        messages = [Message("system", f"{system} {prompt('may_ask')}" if may_ask else system)]
        heard: list[str] = []
        for speaker, text in (*turns, *self._opening, *self._turns):
            if speaker == "robot":
                messages += [_user_turn(heard), Message("assistant", text)]
                heard = []
            else:
                heard.append(f"{speaker.capitalize()}: {text}")
        # A grammar holds a local model to the skills; any other has to read them.
        if not abilities_of(self.model).grammars:
            heard.append(fragment("skills", skills="; ".join([*options, DONE])))
        return *messages, _user_turn(heard)


def _user_turn(heard: list[str]) -> Message:
    return Message("user", "\n".join(heard) or fragment("next_skill"))


def _plain(text: str) -> str:
    return " ".join(word for word in re.findall(r"[^\W_]+", text.lower()) if word != "the")
