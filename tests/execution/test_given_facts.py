"""What the user gives stands where no look reaches, and a look wins where it does."""

import threading

import pytest

import nsplan
from tests.execution.vineyard import DOMAIN, MAP, ROWS, Sprayer, options

NO_MUD = "(always (forall (?r - row) (not (and (at ?r) (muddy ?r)))))"
NO_SLOPE = "(always (forall (?r - row) (imply (at ?r) (< (slope ?r) 30))))"
FLAT = [f"(= (slope {row}) 0)" for row in ROWS]
THE_LONG_WAY = ["west", "ridge", "top"]
VIEWS = ["covers", "hidden", "sensed", "all"]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("how", ["facts", "scene", "data", "table", "words"])
def test_a_hazard_out_of_sight_is_avoided(tmp_path, view, how):
    world, given = Sprayer("(muddy east)", view=view), options(tmp_path, constraints=[NO_MUD])
    (survey := tmp_path / "survey.csv").write_text("Row,Wet\neast,yes\nwest,no\n")
    given |= {
        "facts": {"facts": [*MAP, "(muddy east)"]},
        "scene": {"scene": "East is muddy."},
        "data": {"scene": {"facts": ["(muddy east)"]}},
        "table": {"scene": nsplan.read_table(survey, "(muddy {Row}) if {Wet}", domain=given["domain"])},
    }.get(how, {})
    episode = nsplan.run("East is muddy. " * (how == "words") + "Go to top.", world, **given)
    assert episode.success and world.visited == THE_LONG_WAY


@pytest.mark.parametrize("view", VIEWS)
def test_execute_keeps_it_too(view):
    problem = nsplan.parse(
        DOMAIN,
        f"""(define (problem p) (:objects {" ".join(ROWS)} - row)
          (:init (at shed) (muddy east) (= (charge) 80) {" ".join(MAP)}) (:goal (at top)))""",
    )
    world = Sprayer("(muddy east)", view=view)
    assert nsplan.execute(problem, world, constraints=[NO_MUD]).success and world.visited == THE_LONG_WAY


@pytest.mark.parametrize("view", ["covers", "hidden", "all"])
def test_what_the_look_covers_wins(tmp_path, view):
    given = options(tmp_path, facts=[*MAP, "(muddy shed)", "(= (charge) 1)"])
    episode = nsplan.run(
        "Go to top.", Sprayer(view=view), constraints=[NO_MUD, "(always (> (charge) 9))"], **given
    )
    assert episode.success


def test_a_thing_in_sight_that_was_said_to_be_elsewhere_is_asked_about(tmp_path):
    world = Sprayer("(lies box shed)")
    episode = nsplan.run("Load box.", world, **options(tmp_path, facts=[*MAP, "(lies box top)"]))
    assert "cannot be true together" in episode.formulation.question and not episode.steps


def test_a_world_that_reports_only_changes_leaves_the_rest_as_given(tmp_path):
    class Terse(Sprayer):
        def observe(self):
            changes = {f"(at {row})": row == self.row for row in ROWS}
            return nsplan.Observation(changes=changes | {"(muddy west)": False, "(= (charge) 80)": True})

    given = options(tmp_path, facts=[*MAP, "(muddy east)", "(muddy west)"], constraints=[NO_MUD])
    assert nsplan.run("Go to top.", world := Terse(), **given).success and world.visited == THE_LONG_WAY


def test_it_outlasts_a_stop(tmp_path):
    def halt(event):
        if event.stage == "start":
            stop.set()

    world, stop = Sprayer("(muddy east)"), threading.Event()
    given = options(tmp_path, facts=[*MAP, "(muddy east)"], constraints=[NO_MUD])
    first = nsplan.run("Go to top.", world, stop=stop, on_event=halt, **given)
    assert first.status == "stopped"
    assert nsplan.run("Go to top.", world, resume=first, **given).success and world.visited == THE_LONG_WAY


@pytest.mark.parametrize("news", ["(muddy east)", "(= (slope east) 40)"])
def test_news_of_a_place_that_was_seen_before_counts(tmp_path, news):
    world = Sprayer()
    talk = nsplan.Conversation(world, **options(tmp_path, facts=MAP + FLAT, constraints=[NO_MUD, NO_SLOPE]))
    assert talk.say("Go to top.").success and world.visited == ["east", "top"]
    assert talk.say("Go to shed.", facts=[news]).success and world.visited[2:] == ["ridge", "west", "shed"]


@pytest.mark.parametrize(("is_confirmed", "row"), [(True, "west"), (False, "east")])
def test_a_new_place_replaces_the_remembered_one_if_it_is_confirmed(tmp_path, is_confirmed, row):
    world = Sprayer(f"(lies box {row})")
    talk = nsplan.Conversation(world, **options(tmp_path, facts=[*MAP, "(lies box east)"]))
    talk.say("Spray shed.")
    talk.say("Load box.", facts=["(lies box west)"], confirm=lambda _: is_confirmed)
    assert talk.say("Load box.").success and world.visited[0] == row and "(loaded box)" in world.facts


@pytest.mark.parametrize("row", ["shed", "east"])
def test_the_first_scene_does_not_undo_what_was_done_since(tmp_path, row):
    world = Sprayer(f"(muddy {row})")
    talk = nsplan.Conversation(world, **options(tmp_path, scene=f"{row.title()} is muddy."))
    assert talk.say(f"(and (not (muddy {row})) (at west))").success
    assert talk.say(f"Go to {row}.", constraints=[NO_MUD]).success
