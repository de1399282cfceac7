"""What could be said of a sentence's things, in English, for a small model to choose from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from nsplan.language.drafts import Draft, Refusal
from nsplan.language.guided.facts import possible
from nsplan.language.guided.interview import Interview
from nsplan.language.guided.things import Thing
from nsplan.language.guided.wording import Wording
from nsplan.pddl import And, Atom, Exists, Forall, Formula, Not, Or, Parameter
from nsplan.pddl.model.formulas import bind, conjuncts, objects_in

_MAX_LISTED = 30


class Statements:
    """One of its objects stands in for a thing, until `spread` puts all or any of them in its place."""

    def __init__(
        self, draft: Draft, predicates: Sequence[str], things: Iterable[Thing], interview: Interview
    ) -> None:
        self._draft, self._interview, self._wording = draft, interview, Wording(draft.task.vocabulary)
        self._things: dict[str, Thing] = {}
        self.stand_in: dict[Thing, str] = {}
        for thing in sorted(things, key=lambda thing: len(thing.names)):
            same = (name for name, other in self._things.items() if other.names == thing.names)
            free = (name for name in thing.names if name not in self._things)
            if name := next(same, None) or next(free, None):
                self._things.setdefault(name, thing)
                self.stand_in[thing] = name
        problem, domain = draft.problem(), draft.task.domain
        choices = (problem.objects_of(p.types) for name in predicates for p in domain.predicates[name])
        self.implied = {name for names in choices if len(names) == 1 for name in names} - self._things.keys()
        """The objects that need no naming, as the only robot does not."""
        pool = [*self._things, *sorted(self.implied)]
        self.atoms = possible(draft.task.vocabulary, draft.objects, predicates, pool)

    def about(self, thing: Thing) -> list[Atom]:
        return [atom for atom in self.atoms if self.stand_in.get(thing) in atom.args]

    def say(self, fact: Formula) -> str:
        if isinstance(fact, Not):
            return f"it is no longer so that {self.say(fact.part)}"
        if not isinstance(fact, Atom):
            return str(fact)
        nouns = {name: self._noun(thing) for name, thing in self._things.items() if thing.extent != "one"}
        return self._wording.say(fact.bind(nouns))

    def _noun(self, thing: Thing) -> str:
        noun = "thing" if thing.label == "everything" else thing.label.removesuffix("s")
        return f"{'each' if thing.extent == 'all' else 'some'} {noun}"

    def choose(self, question: str, text: str, options: Sequence[Formula], **values: str) -> Formula | None:
        """None if there is nothing to choose from, or the reply is none of the options."""
        said = {self.say(fact): fact for fact in options}
        if len(said) > _MAX_LISTED:
            raise Refusal(
                f'"{text}" can be read in too many ways for a small model; say it in shorter sentences'
            )
        if not said:
            return None
        answer = self._interview.choose(question, list(said), text=text, options="; ".join(said), **values)
        return said.get(answer.option)

    def spread(self, facts: Sequence[Formula]) -> list[Formula]:
        """The parts of the goal that say these facts of the things themselves."""
        parts = [part for fact in facts for part in self._for_all(fact)]
        # "A clean mug on the desk" is one mug.
        for name, thing in self._things.items():
            if thing.extent == "any" and (own := [part for part in parts if name in objects_in(part)]):
                body = And(tuple(own)) if own[1:] else own[0]
                parts = [
                    *(part for part in parts if part not in own),
                    self._over(body, name, thing, is_all=False),
                ]
        return parts

    def _for_all(self, fact: Formula) -> tuple[Formula, ...]:
        things = {name: self._things[name] for name in objects_in(fact) if name in self._things}
        if (first := next((name for name, thing in things.items() if thing.extent == "all"), None)) is None:
            return (fact,)
        # Of "the blocks in the bowls", each block is in some bowl.
        for name in (name for name in things if name != first and things[name].extent != "one"):
            fact = self._over(fact, name, things[name], is_all=False)
        return conjuncts(self._over(fact, first, things[first], is_all=True))

    def _over(self, fact: Formula, stand_in: str, thing: Thing, is_all: bool) -> Formula:
        """With a quantifier if the thing is a whole type, so that it covers objects that turn up later."""
        problem = self._draft.problem()
        for kind in problem.domain.types:
            if set(problem.objects_of((kind,))) == set(thing.names):
                variable = f"?{kind}"
                body = bind(fact, {stand_in: variable})
                return (Forall if is_all else Exists)((Parameter(variable, (kind,)),), body)
        return (And if is_all else Or)(tuple(bind(fact, {stand_in: name}) for name in thing.names))
