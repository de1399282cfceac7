"""ALFWorld's games on their own engine, known only through their text."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from nsplan.domains import open_domain
from nsplan.errors import InputError
from nsplan.execution.robot.outcomes import Outcome
from nsplan.execution.robot.world import Observation
from nsplan.extras import needing
from nsplan.files import PathLike
from nsplan.pddl import Atom, Step

_START = "middle"
_REFUSAL = "Nothing happens."
_COMMANDS = {
    "go": "go to {1}",
    "open-up": "open {0}",
    "take": "take {0} from {1}",
    "put": "move {0} to {1}",
    "wash": "clean {0} with {1}",
    "heat": "heat {0} with {1}",
    "chill": "cool {0} with {1}",
    "examine": "use {1}",
}
# The games from before ALFWorld 0.4 have this command instead. They also say "You arrive at loc 7".
_OLDER_PUT = "put {0} in/on {1}"
_SHARED_FOLDER = (
    "If the game is sound, a newer Fast Downward has overwritten the engine's, as both install a package "
    "named fast_downward. Run: pip install --force-reinstall --no-deps fast-downward-textworld"
)
_STATES = {"clean": "clean", "heat": "hot", "hot": "hot", "cool": "cool"}

_NAME = re.compile(r"\b[a-z]+ \d+\b")
_OPENING = re.compile(r"you see (.*?)\.\s+Your task is to: (.*)", re.S)
_CONTENTS = re.compile(r"(?:On the (\w+ \d+),|The (\w+ \d+) is open\. In it,) you see ([^.]*)")
_LOOK_TASK = re.compile(r"(?:look at|examine the) (\w+) (?:under|with) the (\w+)\.?")
_PUT_TASK = re.compile(
    r"(?:put|find|(clean|heat|cool)) (a|some|two) (?:(clean|hot|cool) )?(\w+) "
    r"(?:and put (?:it|them) )?[io]n (\w+)\.?"
)


class ALFWorld:
    """One game of ALFWorld. It needs the `alfworld` extra.

    It sends text commands, and reports what the replies have shown. The game's `cellphone 2` is
    `cell-phone-2`, of the type `cell-phone`. It reads neither the admissible commands nor the game's facts.

    A thing counts as clean, hot or cool only once the robot has made it so. The domain does not know what
    fits where, so a step that the game refuses is banned, and planned around. Where two receptacles share a
    standing place, going from one to the other takes a second command, `examine`.

    Args:
        game_file: A `game.tw-pddl`.

    Attributes:
        task: The game's own sentence, such as "put a clean mug in desk.".
        won: Whether the engine says that its task is done. Observations do not show it.
        transcript: Each command since the last `reset`, with its reply. The game counts these as steps.
    """

    is_simulation = True

    def __init__(self, game_file: PathLike) -> None:
        if not Path(game_file).is_file():
            raise InputError(f"{game_file} is not a file; a game is a file named game.tw-pddl")
        self.domain = open_domain("alfworld")
        self._kinds = {kind.replace("-", ""): kind for kind in self.domain.domain.types}
        self._engine = _load_engine(game_file)
        self.reset()

    def reset(self) -> None:
        """Start the game again, and forget what was seen."""
        if not (opening := _OPENING.search(self._engine.reset()["feedback"])):
            raise InputError("this is not an ALFWorld game: its opening text names no furniture and task")
        self.task, self.won = opening[2].strip(), False
        self.transcript: list[tuple[str, str]] = []
        self._objects, self._in_game = {_START: "spot"}, {_START: _START}
        self._receptacles = [self._known(name, "receptacle") for name in _NAME.findall(opening[1])]
        self._at, self._commands = _START, dict(_COMMANDS)
        self._searched: set[str] = set()
        # None stands for the hand.
        self._places: dict[str, str | None] = {}
        self._achieved: set[Atom] = set()
        # A kind that can have a door does not count as open until it is seen to be.
        fits = self.domain.domain.fits
        self._open = {name for name in self._receptacles if not fits(self._objects[name], ["container"])}

    @property
    def goal(self) -> str:
        """`task` in PDDL, for `nsplan.run`. The game's sentences follow templates, so no model is needed."""
        if (look := _LOOK_TASK.fullmatch(self.task)) and self._kinds.keys() >= {*look.groups()}:
            item, lamp = (self._kinds[word] for word in look.groups())
            # As a part of its own, the item is picked up while the lamp is still to be found.
            held = f"(exists (?i - {item}) (holding ?i))"
            return f"(and {held} (exists (?i - {item} ?l - {lamp}) (examined ?i ?l)))"
        if (put := _PUT_TASK.fullmatch(self.task)) and self._kinds.keys() >= {put[4], put[5]}:
            item, receptacle = self._kinds[put[4]], self._kinds[put[5]]
            items = ["?i", "?j"] if put[2] == "two" else ["?i"]
            parts = [f"({_STATES[word]} {i})" for word in put.group(1, 3) if word for i in items]
            parts += [f"(in {i} ?r)" for i in items] + ["(not (= ?i ?j))"] * (len(items) - 1)
            return f"(exists ({' '.join(items)} - {item} ?r - {receptacle}) (and {' '.join(parts)}))"
        raise InputError(f"{self.task!r} is none of ALFWorld's six kinds of task, or names an unknown thing")

    def observe(self) -> Observation:
        """Nothing else moves in a game, so all that its text has shown still holds. It costs no command."""
        facts = [Atom("at", (self._at,)), *(Atom("open", (name,)) for name in self._open), *self._achieved]
        for item, place in self._places.items():
            facts.append(Atom("in", (item, place)) if place else Atom("holding", (item,)))
        if None not in self._places.values():
            facts.append(Atom("hand-empty", ()))
        return Observation(
            sorted(facts),
            objects=dict(self._objects),
            covers=sorted(self._searched),
            unexplored=[f"(and (at {r}) (open {r}))" for r in self._receptacles if r not in self._searched],
        )

    def step(self, step: Step) -> Outcome:
        if step.name not in self._commands or not self._in_game.keys() >= {*step.args}:
            return Outcome(False, f"the game has shown nothing that fits {step}", retry=False)
        names = [self._in_game[name] for name in step.args]
        reply = self._send(self._commands[step.name].format(*names))
        if reply == _REFUSAL and step.name == "go":
            # Some receptacles share a standing place, and the game refuses to go from one to the other.
            reply = self._send(f"examine {names[1]}")
        if reply == _REFUSAL:
            return Outcome(False, reply, retry=False)
        self._note_done(step)
        self._note_seen(reply)
        return Outcome(True, reply)

    def _send(self, command: str) -> str:
        state, _score, _is_over = self._engine.step(command)
        self.won, reply = bool(state["won"]), str(state["feedback"]).strip()
        self.transcript.append((command, reply))
        return reply

    def _note_done(self, step: Step) -> None:
        match step.name, step.args:
            case "go", (_, place):
                self._at = place
            case "take", (item, _):
                self._places[item] = None
            case "put", (item, place):
                self._places[item] = place
            case "wash", (item, _):
                self._achieved.add(Atom("clean", (item,)))
            case "heat" | "chill", (item, _):
                self._achieved -= {Atom("hot", (item,)), Atom("cool", (item,))}
                self._achieved.add(Atom("hot" if step.name == "heat" else "cool", (item,)))
            case "examine", (item, lamp, _):
                self._achieved.add(Atom("examined", (item, lamp)))

    def _note_seen(self, reply: str) -> None:
        if reply.startswith("You arrive at loc "):
            self._commands["put"] = _OLDER_PUT
        if reply.endswith(" is closed."):
            self._open.discard(self._at)
        elif contents := _CONTENTS.search(reply):
            place = self._known(contents[1] or contents[2], "receptacle")
            self._open.add(place)
            self._searched.add(place)
            for item in (self._known(name, "item") for name in _NAME.findall(contents[3])):
                # A pan can lie across two burners, and is still listed on one once taken from the other.
                if self._places.get(item, place) is not None:
                    self._places[item] = place

    def _known(self, name_in_game: str, general_kind: str) -> str:
        """Its name in PDDL. What the domain has no type for, such as a painting, is of the general kind."""
        word, number = name_in_game.split()
        name = f"{self._kinds.get(word, word)}-{number}"
        self._objects[name], self._in_game[name] = self._kinds.get(word, general_kind), name_in_game
        return name


def _load_engine(game_file: PathLike) -> Any:
    with needing("alfworld", "ALFWorld"):
        import textworld
        from alfworld.agents.environment.alfred_tw_env import AlfredDemangler
        from textworld.envs import PddlEnv

    engine = AlfredDemangler(PddlEnv(textworld.EnvInfos(won=True)))
    try:
        engine.load(str(game_file))
    except (ValueError, KeyError) as error:
        raise InputError(f"{game_file} is not an ALFWorld game: {error!r}") from error
    except Exception as error:
        if type(error).__module__.startswith("fast_downward."):
            error.add_note(_SHARED_FOLDER)
        raise
    return engine
