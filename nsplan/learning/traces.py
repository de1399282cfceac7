"""Reads trajectory files, episodes and their logs as steps between states."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from nsplan.errors import InputError
from nsplan.execution.record.episode import Episode, logged_episodes
from nsplan.files import PathLike, read_text
from nsplan.learning.vocabulary import Vocabulary
from nsplan.pddl import Atom, Domain, Step
from nsplan.pddl.model.syntax import Group, Node, Source, Word, parse_nodes, show

TraceLike = Episode | PathLike

# The SAM learners write `:init` for the first state, and `operator:` for a step.
_STATES = (":state", ":init")
_STEPS = {":action": True, "operator:": True, ":failed": False}


class Transition(NamedTuple):
    """`before` is valid only until the next transition is read."""

    place: str
    step: Step
    ok: bool
    before: Set[Atom]
    changes: Mapping[Atom, bool]


def transitions(domain: Domain, trace: TraceLike, number: int) -> Iterator[Transition]:
    if isinstance(trace, Episode):
        return _of_episode(Vocabulary(domain), trace, f"trace {number}")
    if not isinstance(trace, str | os.PathLike):
        raise InputError(
            f"trace {number} must be an Episode, or the path of a log or trajectory: {trace!r:.80}"
        )
    text = read_text(trace)
    if not text.lstrip().startswith("{"):
        return _of_trajectory(domain, Source(text, str(trace)))
    return (
        transition
        for count, episode in enumerate(logged_episodes(trace), 1)
        for transition in _of_episode(Vocabulary(domain), episode, f"{trace}, episode {count}")
    )


def _of_episode(words: Vocabulary, episode: Episode, name: str) -> Iterator[Transition]:
    if episode.steps and not episode.observed_facts:
        raise InputError(
            f"{name} holds no states, as logs of format 1 do not; record it again, with a domain"
        )
    state: set[Atom] = set()
    previous = None
    for tried, kind, true, false in episode.observed_facts:
        place = f"{name}, step {tried}"
        changes = {words.fact(_split(fact), place): False for fact in false}
        changes |= {words.fact(_split(fact), place): True for fact in true}
        if kind == "state":
            state.clear()
        elif kind == "changes" and previous == tried - 1:
            # Only the first look after a single step shows what that step did.
            step = episode.steps[tried - 1]
            step = words.step((step.name, *step.args), place)
            yield Transition(place, step, episode.outcomes[tried - 1].ok, state, changes)
        state.difference_update(changes)
        state.update(atom for atom, truth in changes.items() if truth)
        previous = tried


def _split(fact: str) -> Sequence[str]:
    return fact.strip("()").split() or [fact]


def _of_trajectory(domain: Domain, source: Source) -> Iterator[Transition]:
    if not (nodes := parse_nodes(source)):
        raise InputError(f"{source.file} is empty")
    for node in nodes:
        is_unnamed = isinstance(node, Group) and node and isinstance(node[0], Group)
        if not isinstance(node, Group) or not (is_unnamed or node.head == ":trajectory"):
            raise source.error(
                node.offset, f"expected (:trajectory (:state …) (:action …) …), found {show(node)}"
            )
        yield from _of_entries(Vocabulary(domain), source, node if is_unnamed else node[1:])


def _of_entries(words: Vocabulary, source: Source, entries: list[Node]) -> Iterator[Transition]:
    state: frozenset[Atom] | None = None
    pending: tuple[str, Step, bool] | None = None
    for entry in entries:
        place = f"{source.file}:{source.finding(entry.offset, '').line}"
        if isinstance(entry, Group) and entry.head == "operators:":
            raise source.error(entry.offset, "joint steps of several agents cannot be learned from")
        expects_state = state is None or pending is not None
        if not isinstance(entry, Group) or entry.head not in (_STATES if expects_state else _STEPS):
            wanted = "(:state …)" if expects_state else "(:action …) or (:failed …)"
            raise source.error(entry.offset, f"expected {wanted}, found {show(entry)}")
        if not expects_state:
            if len(entry) != 2:
                raise source.error(
                    entry.offset, f"expected one step, as in (:action (move a b)): {show(entry)}"
                )
            pending = place, words.step(_names(source, entry[1]), place), _STEPS[entry.head]
            continue
        after = frozenset(words.fact(_names(source, fact), place) for fact in entry[1:])
        if pending and state is not None:
            yield Transition(*pending, state, {atom: atom in after for atom in state ^ after})
        state, pending = after, None
    if pending:
        raise InputError(f"{pending[0]}: no state follows {pending[1]}")


def _names(source: Source, node: Node) -> list[str]:
    if isinstance(node, Group) and node.head == "=":
        raise source.error(node.offset, f"numbers cannot be learned from traces, found {show(node)}")
    names = [part for part in node if isinstance(part, Word)]
    if not names or len(names) != len(node):
        raise source.error(
            node.offset, f"expected a step or a true fact, such as (on a b), found {show(node)}"
        )
    return list(names)
