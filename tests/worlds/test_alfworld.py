import json
import runpy
import sys
import tarfile
from pathlib import Path

import pytest

import nsplan
from nsplan.errors import InputError, MissingExtraError
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.suites import run_suite
from nsplan.pddl import Step
from nsplan.worlds import ALFWorld, alfworld
from tests.language.test_guided import Small

ROOM = {
    "cabinet 1": [],
    "desk 1": ["houseplant 1", "desklamp 1"],
    "drawer 1": ["cellphone 1", "mug 1"],
    "fridge 1": [],
    "microwave 1": [],
    "shelf 1": ["cellphone 2"],
    "sinkbasin 1": [],
}
TOOLS = {"clean": "sinkbasin 1", "heat": "microwave 1", "cool": "fridge 1"}


def listed(names):
    return ", ".join(f"a {name}" for name in names) or "nothing"


class Engine:
    """A game is won once the replies have included all of `wins`. This cabinet has no door."""

    def __init__(self, file):
        self.game = json.loads(Path(file).read_text("utf-8"))

    def reset(self):
        self.contents = {place: list(items) for place, items in ROOM.items()}
        self.closed, self.at, self.held, self.said = {"drawer 1", "fridge 1", "microwave 1"}, None, None, ""
        return {"feedback": f"Around you, you see {listed(ROOM)}.\n\nYour task is to: {self.game['task']}"}

    def step(self, command):
        self.said += (reply := self.reply(command) or "Nothing happens.")
        return {"feedback": reply, "won": all(text in self.said for text in self.game["wins"])}, 0, False

    def view(self):
        if self.at in self.closed:
            return f"The {self.at} is closed."
        return f"On the {self.at}, you see {listed(self.contents[self.at])}."

    def reply(self, command):
        at, held, verb, is_older = self.at, self.held, command.split()[0], self.game.get("is_older")
        here = [] if at in self.closed else self.contents.get(at, [])
        if (place := command.removeprefix("go to ")) in ROOM:
            self.at = place
            is_beside = {at, place} == set(self.game.get("side_by_side", ()))
            return not is_beside and f"You arrive at {'loc 3' if is_older else place}. {self.view()}"
        if command == f"examine {at}":
            return self.view()
        if command == f"open {at}" and at in self.closed:
            self.closed.remove(at)
            return f"You open the {at}. The {at} is open. In it, you see {listed(self.contents[at])}."
        for item in here:
            if command == f"take {item} from {at}" and not held:
                self.held = here.pop(here.index(item))
                return f"You pick up the {item} from the {at}."
            if command == f"use {item}":
                return f"You turn on the {item}."
        if command == (f"put {held} in/on {at}" if is_older else f"move {held} to {at}"):
            here.append(held)
            self.held = None
            return at not in self.closed and f"You move the {held} to the {at}."
        return command == f"{verb} {held} with {at}" and TOOLS[verb] == at and f"You {verb} the {held}."


@pytest.fixture
def game(tmp_path, monkeypatch):
    monkeypatch.setattr(alfworld, "_load_engine", Engine)

    def write(task="put a mug in desk.", wins=("mug 1 to the desk",), name="a", **more):
        (folder := tmp_path / "alfworld" / name).mkdir(parents=True)
        (folder / "game.tw-pddl").write_text(json.dumps({"task": task, "wins": wins, **more}), "utf-8")
        return folder / "game.tw-pddl"

    return write


@pytest.mark.parametrize(
    ("task", "wins"),
    [
        ("put a mug in shelf.", ["mug 1 to the shelf"]),
        ("put some mug on fridge.", ["mug 1 to the fridge"]),
        ("put a clean mug in cabinet.", ["clean the mug", "mug 1 to the cabinet"]),
        ("clean some mug and put it in desk.", ["clean the mug", "mug 1 to the desk"]),
        ("put a hot mug in desk.", ["heat the mug", "mug 1 to the desk"]),
        ("heat some mug and put it in fridge.", ["heat the mug", "mug 1 to the fridge"]),
        ("put a cool mug in desk.", ["cool the mug", "mug 1 to the desk"]),
        ("cool some mug and put it in drawer.", ["cool the mug", "mug 1 to the drawer"]),
        ("put two cellphone in desk.", ["cellphone 1 to the desk", "cellphone 2 to the desk"]),
        ("find two cellphone and put them in drawer.", ["cellphone 2 to the drawer"]),
        ("look at mug under the desklamp.", ["pick up the mug", "turn on the desklamp"]),
        ("examine the cellphone with the desklamp.", ["pick up the cellphone", "turn on the desklamp"]),
    ],
)
def test_every_template_is_won_without_a_model_or_a_refused_command(game, task, wins):
    world = ALFWorld(game(task, wins))
    episode = nsplan.run(world.goal, world)
    assert world.task == task and episode.success and world.won
    assert all(outcome.ok for outcome in episode.outcomes) and len(world.transcript) == len(episode.steps)


def test_only_what_the_text_has_shown_is_observed(game):
    world = ALFWorld(game())
    assert world.step(Step("go", ("middle", "drawer-1"))).ok
    before = world.observe()
    assert "mug-1" not in before.objects and not before.covers and len(before.unexplored) == len(ROOM)
    assert world.step(Step("open-up", ("drawer-1",))).ok
    after = world.observe()
    assert after.objects["cell-phone-1"] == "cell-phone" and after.covers == ["drawer-1"]
    assert {"(in mug-1 drawer-1)", "(open drawer-1)", "(at drawer-1)"} <= set(map(str, after.facts))
    world.reset()
    assert "mug-1" not in world.observe().objects and world.transcript == []


def test_a_refused_step_changes_nothing(game):
    world = ALFWorld(game())
    before = world.observe()
    assert world.step(Step("open-up", ("drawer-1",))).message == "Nothing happens."
    assert not world.step(Step("take", ("mug-1", "drawer-1"))).ok
    assert world.observe() == before and len(world.transcript) == 1


@pytest.mark.parametrize(
    ("is_older", "put"), [(False, "move mug 1 to desk 1"), (True, "put mug 1 in/on desk 1")]
)
def test_a_good_prior_wastes_no_command_in_either_wording(game, is_older, put):
    world = ALFWorld(game(is_older=is_older))
    nsplan.run(world.goal, world, likely=lambda kind, place: float((kind, place) == ("mug", "drawer-1")))
    commands = ["go to drawer 1", "open drawer 1", "take mug 1 from drawer 1", "go to desk 1", put]
    assert [command for command, _ in world.transcript] == commands


def test_the_first_of_two_is_put_down_although_things_are_discovered_there(game):
    world = ALFWorld(game("put two cellphone in desk."))
    episode = nsplan.run(world.goal, world, likely=lambda kind, place: float(place == "shelf-1"))
    assert [step.name for step in episode.steps[:4]] == ["go", "take", "go", "put"]


def test_a_receptacle_at_the_same_standing_place_is_examined(game):
    world = ALFWorld(game(side_by_side=["desk 1", "shelf 1"]))
    assert (
        world.step(Step("go", ("middle", "desk-1"))).ok and world.step(Step("go", ("desk-1", "shelf-1"))).ok
    )
    assert world.transcript[-1][0] == "examine shelf 1" and "cell-phone-2" in world.observe().objects


@pytest.mark.parametrize(
    ("words", "place"),
    [
        ("Get a mug onto the desk.", "desk"),  # Not a desk lamp.
        ("Get a mug into a fridge.", "fridge"),  # There is only one.
    ],
)
def test_a_small_model_reads_furniture_that_is_named_by_its_kind(game, words, place):
    world = ALFWorld(game(wins=[f"mug 1 to the {place}"]))
    assert nsplan.run(words, world, model=Small("moved", **{place: "destination"})).success and world.won


def test_what_is_not_in_the_room_is_not_found(game):
    world = ALFWorld(game("put a egg in desk."))
    assert "no egg was found" in nsplan.run(world.goal, world).reason


@pytest.mark.parametrize("task", ["slice apple and put in desk.", "put a zebra in desk."])
def test_another_sentence_has_no_goal(game, task):
    with pytest.raises(InputError, match="six kinds of task"):
        nsplan.run(ALFWorld(game(task)).goal, None)


def test_a_missing_file_or_engine_is_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="is not a file"):
        ALFWorld(tmp_path)
    monkeypatch.setitem(sys.modules, "textworld", None)
    with pytest.raises(MissingExtraError, match="alfworld"):
        ALFWorld(__file__)


def test_the_suite_holds_out_every_third_game_and_takes_success_from_the_engine(game, tmp_path):
    for name in "abc":
        game(name=name, wins=["never said"] if name == "b" else ["mug 1 to the desk"])
    settings = Settings(["templates"], "no prior", tmp_path)
    report, table = run_suite("alfworld", settings, None)
    assert [(row["split"], row["success"], row["false_success"]) for row in report.rows] == [
        ("development", True, False),
        ("development", False, True),
        ("held-out", True, False),
    ]
    assert "1/2" in table and all(len(row["planning_seconds"]) == row["steps"] for row in report.rows)


def test_the_suite_scores_the_first_wording_and_stores_none_of_it(game, tmp_path, monkeypatch):
    monkeypatch.setattr("nsplan.evaluation.suites.alfworld.common_sense", lambda model: None)
    wordings = {"a": "(exists (?m - mug) (in ?m desk-1))", "b": "(at shelf-1)", "c": "(juggled)"}
    for name, wording in wordings.items():
        game(name=name).with_name("requests.txt").write_text(f"{wording}\n(at desk-1)", "utf-8")
    report, _ = run_suite("alfworld", Settings(["crowd"], data=tmp_path, model=lambda prompt: ""), None)
    assert [row["outcome"] for row in report.rows] == ["right", "wrong", "not understood"]
    assert "juggled" not in report.to_json()


def test_the_example_wins(game, monkeypatch, capsys):
    monkeypatch.setattr(nsplan, "common_sense", lambda: None)
    monkeypatch.setattr("sys.argv", ["play_alfworld.py", str(game())])
    runpy.run_path(Path(__file__).parents[2] / "examples" / "play_alfworld.py")
    assert capsys.readouterr().out.endswith("You move the mug 1 to the desk 1.\nWon.\n")


@pytest.mark.needs("textworld")
def test_a_real_game_is_won_again_after_a_reset(data_folder, tmp_path):
    if not (archive := data_folder / "alfworld.tar.xz").is_file():
        pytest.skip("needs ALFWorld's games")
    with tarfile.open(archive) as games:
        first = min(name for name in games.getnames() if name.endswith("game.tw-pddl"))
        (file := tmp_path / "game.tw-pddl").write_bytes(games.extractfile(first).read())
    world = ALFWorld(file)
    for _ in range(2):
        assert not world.won and nsplan.run(world.goal, world).success and world.won
        world.reset()
