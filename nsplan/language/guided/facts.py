"""Has a small model say a sentence as facts, choosing among those that are possible."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product

from nsplan.language.asking import fragment
from nsplan.language.drafts import Refusal, blank_draft
from nsplan.language.guided.interview import Blank, Filled, Interview
from nsplan.language.guided.wording import Wording, spoken
from nsplan.language.sentences import Sentence
from nsplan.language.task import TaskText
from nsplan.language.tracing import trace
from nsplan.language.vocabulary import Vocabulary
from nsplan.pddl import Atom, Formula, Not

# Strict schemas allow 1,000 enum values in all.
MAX_OPTIONS = 900
_MOST_FACTS = 10
_MAX_TURNS = 24


def written(fact: Formula) -> str:
    """With the predicate first, so that the first choice is the one that matters."""
    if isinstance(fact, Not):
        return f"not {written(fact.part)}"
    return f"{fact.predicate}({', '.join(map(spoken, fact.args))})" if isinstance(fact, Atom) else str(fact)


def _form(task: TaskText, predicate: str) -> str:
    kinds = ", ".join(parameter.types[0] for parameter in task.domain.predicates[predicate])
    return f"{predicate}({kinds}): {task.vocabulary.meaning(predicate)}".rstrip(": ")


def possible(
    vocabulary: Vocabulary, objects: Mapping[str, str], predicates: Iterable[str], pool: Sequence[str]
) -> list[Atom]:
    """The well-typed facts over the objects of the pool."""
    domain, roles = vocabulary.domain, vocabulary.regularities.roles
    found: list[Atom] = []
    for name in predicates:
        columns = [[o for o in pool if domain.fits(objects[o], p.types)] for p in domain.predicates[name]]
        rows = (row for row in product(*columns) if len(set(row)) == len(row))
        sensible = (r for r in rows if not domain.types or roles.fits(name, [(objects[o],) for o in r]))
        found += (Atom(name, row) for row in islice(sensible, MAX_OPTIONS + 1))
    if len(found) > MAX_OPTIONS:
        raise Refusal(
            f"a sentence may speak of {len(pool)} objects, which is too many for a small model; "
            "name the objects, use the domain's phrases, or use a larger model"
        )
    return found


class Transcript:
    """One dialogue for the whole text, so that a pronoun has its past and the prefix can be reused."""

    def __init__(self, task: TaskText, interview: Interview) -> None:
        self.interview = interview
        self._wording = Wording(task.vocabulary)
        self._forms = "\n".join(_form(task, name) for name in task.vocabulary.phrases)
        self._example = list(_worked_example(task))
        self._turns: list[tuple[str, Filled]] = []

    def ask(
        self, text: str, label: str, options: Sequence[Formula], may_be_empty: bool = True
    ) -> list[Formula]:
        """The facts that the model chooses."""
        if not options:
            return []
        by_text = {written(fact): fact for fact in options}
        if self._example and not self._turns:
            text = fragment("new_task", text=text)
        form = {label: Blank(list(by_text), _MOST_FACTS, may_be_empty)}
        shots = [*self._example, *self._turns]
        answers = self.interview.fill("facts", form, shots, forms=self._forms, text=text)
        chosen = [answer.option for answer in answers[label]]
        self._turns.append((text, {label: chosen}))
        if len(self._turns) > _MAX_TURNS:
            del self._turns[: _MAX_TURNS // 2]  # Half at a time, so that a cached prefix serves many turns.
        return [by_text[option] for option in chosen]

    def believes(self, sentence: Sentence, atom: Atom) -> float:
        """The probability of yes, when the model is asked apart from the dialogue about a single fact."""
        return self.interview.believes("says", text=sentence.text, fact=self._wording.say(atom))


def _worked_example(task: TaskText) -> Iterator[tuple[str, Filled]]:
    """The first example's sentences, each with the facts that are traced to it."""
    for example in task.folder.examples[:1]:
        draft = blank_draft(TaskText(example.text, "", task.vocabulary))
        draft.objects = dict(example.problem.objects)
        trace(draft, example.problem)
        for sentence in draft.task.sentences:
            for label, origins in (("Now", draft.init), ("Goal", draft.goal)):
                facts = [written(fact) for fact, origin in origins.items() if origin.text == sentence.text]
                if facts:
                    yield sentence.text, {label: facts}
