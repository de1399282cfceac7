"""What a world is, and what it reports."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

from nsplan.errors import InputError
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.waiting import settled
from nsplan.language.tables.table import Table, joined
from nsplan.pddl import Atom, Formula, Step


@dataclass(frozen=True)
class Observation:
    """What can be seen now: `facts`, else `text` or an `image`. With none of them, outcomes are trusted.

    `facts` holds all that is true and can change; facts that no action changes may be left out.
    A number is given as `(= (battery r1) 40)`; one that is left out follows the actions' effects.
    A `Table` may stand among the facts. Tables alone cover only the predicates of their templates.
    """

    facts: Iterable[Atom | str | Table] | None = None
    text: str | None = None
    image: Any = field(default=None, repr=False)
    _: KW_ONLY
    changes: Mapping[Atom, bool] | Mapping[str, bool] | None = None
    """In place of `facts`: those that became true or false since the last observation. Monitoring then
    takes the same time in a world of any size."""
    sensed: Iterable[str] | None = None
    """The predicates that `facts` covers, if not all. The others follow the actions' effects."""
    objects: Mapping[str, str] | None = None
    """The types of objects. That of a new object is otherwise inferred from its facts."""
    covers: Iterable[str] | None = None
    """The objects that this look covers, if it is partial. A fact that is not reported is then false only if
    it names one of them, or no object. Any other keeps its belief. `[]` covers nothing."""
    hidden: Iterable[str] = ()
    """Objects that are out of sight. What was believed of them is kept, unless it is contradicted. An object
    that must be somewhere, and is in no fact, counts as hidden."""
    unexplored: Iterable[Formula | str] = ()
    """Conditions under which more could be seen, such as `(open drawer)`."""
    goal: Formula | str | None = None
    """The user's goal from now on, in PDDL or in words. Words may add to the one under way."""
    withdrawn: Iterable[str] = ()
    """Objects that are taken out of the work: no further step names them, and no goal asks more of them."""
    frames: Iterable[Any] = field(default=(), repr=False)
    """Pictures taken since the last observation. They are kept for `Episode.save_gif` and notebooks, and
    are neither read nor logged."""
    time: float | None = None
    """The world's clock, in the unit of the domain's durations. Otherwise steps take as long as planned."""


@runtime_checkable
class World(Protocol):
    """Something to act in. If it has `prepare(domain)`, that is called before anything moves.

    If it has `wait(duration)`, that is called where a timed plan leaves it idle. If it moves nothing
    real, its `clock` may be a `SimulatedClock`, and it may say so with `is_simulation = True`, which
    `refine_domain` and `draft_domain` ask for.
    """

    def observe(self) -> Observation: ...

    def step(self, step: Step) -> Outcome: ...


def as_observation(seen: object) -> Observation:
    """An observation as it is; or one made from a text or a collection of facts."""
    seen = settled(seen)
    if isinstance(seen, Observation):
        return seen
    if isinstance(seen, str):
        return Observation(text=seen)
    if isinstance(seen, list | tuple | set | frozenset | Table):
        return Observation(seen)
    raise InputError(
        f"observe() must return an nsplan.Observation, empty if need be, not {type(seen).__name__}"
    )


def with_tables_unpacked(seen: Observation, known: Mapping[str, str]) -> Observation:
    """With the facts and objects of each table in its place, under the names that are known."""
    if not isinstance(seen.facts, list | tuple | Table):
        return seen
    parts = [seen.facts] if isinstance(seen.facts, Table) else seen.facts
    if (table := joined([part for part in parts if isinstance(part, Table)])) is None:
        return seen
    table = table.beside({**known, **(seen.objects or {})})
    others = [part for part in parts if not isinstance(part, Table)]
    return replace(
        seen,
        facts=[*table, *others],
        objects={**(seen.objects or {}), **table.objects},
        sensed=sorted(table.predicates) if seen.sensed is None and not others else seen.sensed,
    )
