"""The questions that an unsure reading puts to a person."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from nsplan.errors import Finding
from nsplan.explaining.wording import Wording, joined
from nsplan.language.formulation import Formulation, Origin
from nsplan.language.guided.wording import Wording as SpokenWording
from nsplan.language.vocabulary import Vocabulary
from nsplan.pddl import Atom, Constraint, Exists, Forall, Formula
from nsplan.pddl.model.frozen import FrozenDict
from nsplan.understanding.answers import NO, YES

_MAX_SHOWN = 10

Part = Formula | Constraint


class Questions:
    def __init__(self, vocabulary: Vocabulary) -> None:
        phrases = {name: (phrase,) for name, phrase in SpokenWording(vocabulary).phrases.items()}
        self._wording = Wording(replace(vocabulary.folder, predicate_phrases=FrozenDict(phrases)))

    def whether_right(self, reading: Formulation, sentences: Iterable[str]) -> Formulation:
        """For a reading with doubts, and no other to offer."""
        reasons = ". ".join(f"{d.message[0].upper()}{d.message[1:]}" for d in reading.doubts[:_MAX_SHOWN])
        sentence = next((text for text in sentences if f'"{text}"' in reasons), "")
        meant = self._said([*reading.goal_origins, *reading.rule_origins]) or "no goal"
        question = f"{reasons}. Shall I go on with {meant}?"
        if sentence:
            question += f' If not, say "{sentence}" another way.'
        sure = replace(reading, warnings=tuple(f for f in reading.warnings if f not in reading.doubts))
        return _asking(replace(reading, _rivals=()), question, {YES: sure}, sentence)

    def whether_banned(self, reading: Formulation, name: str, ban: Constraint, doubt: Finding) -> Formulation:
        assert reading.problem
        sentence = reading.unplaced[name]
        free = replace(reading, unplaced=FrozenDict({n: s for n, s in reading.unplaced.items() if n != name}))
        banned = replace(
            free,
            problem=replace(reading.problem, constraints=(*reading.problem.constraints, ban)),
            rule_origins=FrozenDict({**reading.rule_origins, ban: Origin("caller")}),
        )
        extent = " as far as it can" if ban.limit else ""
        question = f'By "{sentence}", do you mean that the robot must keep away from {name}{extent}?'
        unsure = replace(reading, warnings=(*reading.warnings, doubt))
        return _asking(unsure, question, {YES: banned, NO: free}, sentence)

    def which(self, reading: Formulation, candidates: Sequence[Formulation]) -> Formulation:
        """Among readings that give different plans. Each is told by what sets it apart."""
        parts = [_parts(candidate) for candidate in candidates]
        shared = set(parts[0]).intersection(*parts[1:]) if parts[1:] else set()
        own = [[part for part in found if part not in shared] for found in parts]
        told = [self._said(found) for found in (own if all(own) else map(list, parts))]
        sentence = next((parts[n][part].text for n, found in enumerate(own) for part in found), "")
        others = "".join(f" Or {number}: {text}?" for number, text in enumerate(told[1:], 2))
        answers = {YES: candidates[0], **{str(number): one for number, one in enumerate(candidates, 1)}}
        doubt = Finding("warning", f'"{sentence}" can be read in more than one way', kind="model-read")
        unsure = replace(reading, warnings=(*reading.warnings, doubt))
        return _asking(unsure, f'By "{sentence}", do you mean {told[0]}?{others}', answers, sentence)

    def whether_true(self, reading: Formulation, facts: Iterable[Formula]) -> Formulation:
        """For facts that the plan needs and the words do not say."""
        said = joined([self._wording.condition(fact) for fact in facts][:_MAX_SHOWN])
        doubt = Finding("warning", f"assumed that {said}, which the words do not say", kind="assumed")
        unsure = replace(reading, warnings=(*reading.warnings, doubt))
        return _asking(unsure, f"Is it true at the start that {said}?", {YES: reading}, "")

    def _said(self, parts: Sequence[Part]) -> str:
        more = [f"{len(parts) - _MAX_SHOWN} more"] * (len(parts) > _MAX_SHOWN)
        return joined([*(self._wording.requirement(_with_nouns(part)) for part in parts[:_MAX_SHOWN]), *more])


def _with_nouns(part: Part) -> Part:
    """With "each block" or "some bowl" in place of a quantifier over one fact."""
    if not isinstance(part, Forall | Exists) or not isinstance(body := _with_nouns(part.body), Atom):
        return part
    word = "each" if isinstance(part, Forall) else "some"
    return body.bind({variable.name: f"{word} {variable.types[0]}" for variable in part.variables})


def _parts(reading: Formulation) -> dict[Part, Origin]:
    return dict([*reading.goal_origins.items(), *reading.rule_origins.items()])


def _asking(
    reading: Formulation, question: str, answers: Mapping[str, Formulation], sentence: str
) -> Formulation:
    message = "\n".join(filter(None, [reading.message, question]))
    return replace(
        reading, message=message, question=question, answers=FrozenDict(answers), _about=(sentence, "")
    )
