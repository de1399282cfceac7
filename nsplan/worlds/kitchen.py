"""A kitchen with counters, drawers, drinks, snacks, and a person who may get in the way."""

from __future__ import annotations

from dataclasses import replace
from random import Random

from nsplan.domains import open_domain
from nsplan.errors import InputError
from nsplan.execution.robot.world import Observation
from nsplan.language.phrasing import say_fact
from nsplan.pddl import And, Atom, Problem
from nsplan.worlds.symbolic import SymbolicWorld

TASKS = ("manipulation", "mobile", "drawer")

_PLACES = ("counter", "island", "table")
_DRAWERS = {"top-drawer": "counter", "bottom-drawer": "counter", "side-drawer": "island"}
_ITEMS = {
    "cola": "drink",
    "tea": "drink",
    "water": "drink",
    "apple": "snack",
    "cookie": "snack",
    "bagel": "snack",
}


class Kitchen(SymbolicWorld):
    """A seeded task of one of `TASKS`, with its words in `request`. What is in a closed drawer is hidden.

    With probability `interference` after each step, the person moves an item, or shuts a drawer.
    """

    def __init__(
        self,
        task: str = "mobile",
        seed: int = 0,
        *,
        slip: float = 0.0,
        interference: float = 0.0,
    ) -> None:
        if task not in TASKS:
            raise InputError(f"a kitchen task is one of {', '.join(TASKS)}; found {task!r}")
        self.request, problem = _draw(task, Random(f"{task} {seed}"))
        super().__init__(problem, seed, slip=slip, interference=interference)
        self._unopened = list(_DRAWERS)

    def observe(self) -> Observation:
        seen = super().observe()
        self._unopened = [name for name in self._unopened if Atom("closed", (name,)) in self._state.facts]
        told = sorted(
            a for a in self._facts(seen.hidden) if a.predicate in ("on", "in", "holding", "person-at")
        )
        text = "; ".join(say_fact(self.domain, atom) for atom in told)
        return replace(seen, text=text, unexplored=[Atom("open", (name,)) for name in self._unopened])

    def _hidden(self) -> list[str]:
        tables = self._state.facts.tables
        return [item for item, drawer in tables["in"] if (drawer,) in tables["closed"]]

    def _interfere_at_random(self) -> None:
        simulator = self._state
        fact = self._random.choice(
            [a for a in simulator.facts if a.predicate in ("on", "holding", "open")] or [None]
        )
        if fact is None:
            return
        simulator.set(fact, False)
        if fact.predicate == "open":
            simulator.set(Atom("closed", fact.args), True)
        else:
            simulator.set(Atom("on", (fact.args[0], self._random.choice(_PLACES))), True)
            simulator.set(Atom("hand-empty"), not simulator.facts.tables["holding"])


def _draw(task: str, random: Random) -> tuple[str, Problem]:
    items = random.sample(list(_ITEMS), len(_ITEMS))
    places = {item: random.choice(_PLACES[:2]) for item in items[:4]}
    stored = {item: random.choice(list(_DRAWERS)) for item in items[4:]}
    item, drawer = items[0], random.choice(list(_DRAWERS))
    tasks = {
        "manipulation": {f"Pick up the {item}.": [Atom("holding", (item,))]},
        "mobile": {
            f"Bring me the {item}.": [Atom("delivered", (item,))],
            f"Bring me a {_ITEMS[item]}.": [Atom(f"{_ITEMS[item]}-served")],
            f"Move the {item} to the table.": [Atom("on", (item, "table"))],
        },
        "drawer": {
            f"Bring me the {items[4]}.": [Atom("delivered", (items[4],))],
            f"Put the {item} in the {drawer.replace('-', ' ')}.": [Atom("in", (item, drawer))],
        },
    }
    request, goal = random.choice(list(tasks[task].items()))
    facts = [
        Atom("robot-at", (places[item] if task == "manipulation" else "table",)),
        Atom("person-at", ("table",)),
        Atom("hand-empty"),
        *(Atom("drawer-at", pair) for pair in _DRAWERS.items()),
        *(Atom("closed", (name,)) for name in _DRAWERS),
        *(Atom("on", pair) for pair in places.items()),
        *(Atom("in", pair) for pair in stored.items()),
    ]
    objects = {**dict.fromkeys(_PLACES, "place"), **dict.fromkeys(_DRAWERS, "drawer"), **_ITEMS}
    return request, Problem(task, open_domain("kitchen").domain, objects, frozenset(facts), And(tuple(goal)))
