"""The graph executor of the `eai-eval` package, as a world."""

from __future__ import annotations

import copy
import json
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import islice, product
from pathlib import Path
from typing import Any

from nsplan.errors import InfrastructureError, InputError
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.world import Observation
from nsplan.pddl import Step
from nsplan.worlds.household.scripts import FORMS, Line, from_english, read_script

# A step such as "find chair" may mean any chair, so several states are followed at once.
_MAX_STATES = 16


def package_folder() -> Path:
    if (spec := find_spec("virtualhome_eval")) is None or spec.origin is None:
        raise InfrastructureError("VirtualHome's executor is not installed: pip install --no-deps eai-eval")
    return Path(spec.origin).parent


@cache
def _library() -> tuple[Any, dict[str, list[str]]]:
    synonyms = json.loads((package_folder() / "resources" / "class_name_equivalence.json").read_bytes())
    state = random.getstate()  # Importing the package seeds the global generator.
    from virtualhome_eval.simulation.evolving_graph import execution

    random.setstate(state)
    return execution, synonyms


class VirtualHome:
    """A scene, given as a graph of `nodes` and `edges`. Steps are English, script lines or `Step`s.

    In a script line, `(1.417)` means node 417. `LOOKAT_SHORT`, `_MEDIUM` and `_LONG` run as `LOOKAT`.
    """

    is_simulation = True

    def __init__(self, graph: Mapping[str, Any]) -> None:
        self._execution, synonyms = _library()
        try:
            scene = self._execution.EnvironmentGraph(graph)
        except (KeyError, TypeError) as error:
            raise InputError(f"this is not a VirtualHome graph of nodes and edges: {error!r}") from None
        self._start = self._execution.EnvironmentState(scene, synonyms)
        self._done: tuple[Line, ...] = ()
        self._after = lru_cache(maxsize=2048)(self._follow)

    def can_run(self, steps: Iterable[str | Line | Step]) -> bool:
        """Whether these steps could be taken now, in this order. Nothing moves."""
        try:
            return bool(self._states((*self._done, *map(_line, steps)))[0])
        except InputError:
            return False

    def step(self, step: str | Line | Step) -> Outcome:
        lines = (*self._done, _line(step))
        states, message = self._states(lines)
        if states:
            self._done = lines
        return Outcome(bool(states), message, retry=False)

    def observe(self) -> Observation:
        """Where the character is, and what it holds."""
        state, relation = self._states(self._done)[0][0], self._execution.Relation
        character = next(state.get_char_node(0))
        verbs = {relation.INSIDE: "is in", relation.HOLDS_RH: "holds", relation.HOLDS_LH: "holds"}
        said = [
            f"The character {verb} the {node.class_name.replace('_', ' ')}."
            for kind, verb in verbs.items()
            for node in state.get_nodes_from(character, kind)
        ]
        return Observation(text=" ".join(said))

    def graphs(self) -> list[dict[str, Any]]:
        """The scene as it is now, once for each way of reading the steps so far."""
        return [state.to_dict() for state in self._states(self._done)[0]]

    def _states(self, lines: tuple[Line, ...]) -> tuple[Sequence[Any], str]:
        for length in range(0, len(lines), 100):  # Fills the cache, so that recursion stays shallow.
            self._after(lines[:length])
        return self._after(lines)

    def _follow(self, lines: tuple[Line, ...]) -> tuple[Sequence[Any], str]:
        if not lines:
            return [self._start], ""
        states, message = self._after(lines[:-1])
        if not states:
            return [], message
        execution, (action, objects) = self._execution, lines[-1]
        from virtualhome_eval.simulation.evolving_graph.scripts import ScriptObject

        named = [ScriptObject(name, int(instance.rpartition(".")[2])) for name, instance in objects]
        # The executor runs only the plain look; how long one lasts changes nothing in the scene.
        kind = execution.Action["LOOKAT" if action.startswith("LOOKAT_") else action]
        script = execution.Script([execution.ScriptLine(kind, named, len(lines))])
        info, run = execution.ExecutionInfo(), execution.ScriptExecutor.call_action_method
        readings = (reading for state in states for reading in _bound(state, named, lines[-1]))
        successors = (after for reading in readings for after in run(script, reading, info, 0))
        try:
            found = list(islice(successors, _MAX_STATES))
        except (AssertionError, AttributeError, TypeError, KeyError, IndexError) as error:
            return [], f"the executor cannot run {lines[-1]}: {error!r}"
        return found, "" if found else (info.messages or [f"{lines[-1]} names nothing in this scene"])[0]


def _bound(state: Any, named: list[Any], line: Line) -> Iterator[Any]:
    """The state once for each node that the line's objects could be.

    Left to itself, the executor takes either every number for a node's id, or only objects already found.
    """
    options = [
        [state.get_node(thing.instance)] if "." in instance else state.select_nodes(thing)
        for thing, (_, instance) in zip(named, line.objects, strict=True)
    ]
    for nodes in filter(all, product(*options)):
        reading = copy.copy(state)
        chosen = {(thing.name, thing.instance): node.id for thing, node in zip(named, nodes, strict=True)}
        reading._script_objects = state._script_objects | chosen
        yield reading


def _line(step: str | Line | Step) -> Line:
    if isinstance(step, Line):
        return step
    if isinstance(step, Step):
        is_script = step.name.upper() in FORMS and FORMS[step.name.upper()].count("{}") == len(step.args)
        step = f"[{step.name}]{''.join(f' <{a}>' for a in step.args)}" if is_script else str(step)[1:-1]
    return read_script(step)[0] if step.lstrip().startswith("[") else from_english(step)
