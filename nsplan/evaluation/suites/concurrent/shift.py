"""One seeded episode: orders come and go while the work is disturbed, and each outcome is checked."""

from __future__ import annotations

import math
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

from nsplan.evaluation.suites.concurrent.workplace import REACTION, Workplace
from nsplan.execution.conversation import Conversation
from nsplan.execution.record.ending import Ending
from nsplan.execution.record.episode import Episode
from nsplan.pddl import Problem, parse

_KINDS = ("plain", "plain", "urgent", "deadline", "deadline", "cancelled", "impossible", "unreadable")
_BUSY_UNTIL = 12
# A tight deadline can take all the time that the planner is given.
_PLAN_SECONDS = 1
_ANSWER_SECONDS, _EPISODE_SECONDS = 10, 60


def goal_of(place: Workplace, items: tuple[str, ...]) -> str:
    return f"(and {' '.join(f'({place.finished} {item})' for item in items)})"


def problem_of(place: Workplace, goal: str = "(and)") -> Problem:
    objects = " ".join(f"{name} - {kind}" for name, kind in place.objects.items())
    return parse(
        place.pddl,
        f"""(define (problem shift) (:objects {objects})
        (:init {" ".join([*place.statements(), *place.announcements()])}) (:goal {goal}))""",
    )


@dataclass
class Ticket:
    """An order as its giver knows it."""

    kind: str
    words: str
    items: tuple[str, ...]
    due: float = math.inf
    future: Future[Episode] | None = None
    status: str = ""


class Shift:
    """Its `lost`, `false_successes` and `log_faults` should stay empty, as should the place's `faults`."""

    def __init__(self, place: Workplace, seed: int, log: Path) -> None:
        self.place, self._log, self._random, self._stop = (
            place,
            log,
            Random(f"shift {seed}"),
            threading.Event(),
        )
        self.talk = Conversation(
            place,
            domain=problem_of(place).domain,
            facts=place.announcements(),
            constraints=place.rules,
            concurrent=True,
            log=log,
            timeout=_EPISODE_SECONDS,
            plan_timeout=_PLAN_SECONDS,
        )
        first = place.items[: self._random.randint(2, 3)]
        self.tickets = [Ticket("first", goal_of(place, first), first)]
        self.lost: list[str] = []
        self.false_successes: list[str] = []
        self.log_faults: list[str] = []
        self.seen = Counter[str]()
        self._withdrawn: set[str] = set()

    def work(self) -> Episode:
        self._arrange()
        episode = self.talk.say(self.tickets[0].words, stop=self._stop)
        if episode.status == Ending.STOPPED and self.place.is_stopped:
            self.place.is_stopped = False
            episode = self.talk.resume()
        wait([t.future for t in self.tickets if t.future and not t.future.done()], _ANSWER_SECONDS)
        for ticket in self.tickets:
            self._settle(ticket)
        self._check_log()
        logged = Episode.load(self._log)
        if (logged.status, logged.outcomes, logged.times) != (
            episode.status,
            episode.outcomes,
            episode.times,
        ):
            self.log_faults.append("the log differs from the episode")
        return episode

    def _arrange(self) -> None:
        random = self._random
        for item in self.place.items[3 : 3 + random.randint(1, 3)]:
            self._sometime(partial(self._submit, random.choice(_KINDS), item))
        for _ in range(random.randint(0, 2)):
            self._sometime(lambda: self.place.change(self.place.mishap()))
        self._sometime(self._check_log)  # As a crash would leave it.
        for chance, event in ((0.2, self._withdraw), (0.25, self._halt)):
            if random.random() < chance:
                self._sometime(event)

    def _sometime(self, event: Callable[[], object], within: float = _BUSY_UNTIL) -> None:
        clock = self.place.clock
        clock.call_at(clock.now + self._random.uniform(0.1, within), event)

    def _submit(self, kind: str, item: str) -> None:
        items = (item, "spoilt") if kind == "impossible" else (item,)
        words = f"(polished {item})" if kind == "unreadable" else goal_of(self.place, items)
        ticket, rules = Ticket(kind, words, items), []
        if kind == "deadline":
            allowed = self._random.choice((12, 20, 40))
            ticket.due, rules = self.place.clock.now + allowed, [f"(within {allowed} {words})"]
        priority = 1 if kind == "urgent" else self._random.choice((0, 0, 2))
        ticket.future = self.talk.submit(words, priority=priority, constraints=rules)
        ticket.future.add_done_callback(partial(self._hear, ticket))
        self.tickets.append(ticket)
        if kind == "cancelled":
            self._sometime(partial(self._cancel, ticket), within=4)

    def _cancel(self, ticket: Ticket) -> None:
        if ticket.future and ticket.future.cancel():
            self.place.off_limits.update(ticket.items)

    def _withdraw(self) -> None:
        self.seen["withdrawn"] += 1
        self._withdrawn.add(item := self.place.items[0])
        self.place.off_limits.add(item)
        self.talk.withdraw(item)

    def _halt(self) -> None:
        self.seen["stopped beside several steps" if len(self.place.running) > 1 else "stopped"] += 1
        self.place.is_stopped = True
        self._stop.set()

    def _hear(self, ticket: Ticket, future: Future[Episode]) -> None:
        """A claim is checked at the moment that it is made."""
        if future.cancelled():
            ticket.status = Ending.CANCELLED
        elif not future.exception():
            self._check(ticket, future.result())

    def _settle(self, ticket: Ticket) -> None:
        """The first order's outcome is a turn of the conversation, as is that of any that was resumed."""
        if ticket.status in ("", Ending.STOPPED):
            for words, episode in self.talk.turns:
                if words == ticket.words:
                    self._check(ticket, episode)
        is_pending = ticket.future is not None and not ticket.future.done()
        if is_pending or ticket.status in ("", Ending.STOPPED):
            self.lost.append(ticket.words)

    def _check(self, ticket: Ticket, episode: Episode) -> None:
        """An episode that was resumed may fail for another order's sake, so its list of orders counts too."""
        listed = [order.status for order in episode.orders if order.words == ticket.words]
        ticket.status = Ending.SUCCESS if Ending.SUCCESS in listed else episode.status
        facts = [f"{self.place.finished} {item}" for item in ticket.items if item not in self._withdrawn]
        times = [self.place.first_true.get(fact, math.inf) for fact in facts]
        is_met = all(time < ticket.due + REACTION for time in times)
        if ticket.status == Ending.SUCCESS and not is_met:
            self.false_successes.append(ticket.words)

    def _check_log(self) -> None:
        if Counter(map(str, Episode.load(self._log).steps)) != Counter(self.place.started):
            self.log_faults.append(f"the log's steps at {self.place.clock.now:g} are not those that started")
