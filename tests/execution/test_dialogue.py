"""Control flow only: the replies are scripted."""

import pytest
from PIL import Image

import nsplan
from nsplan.models import Scripted
from nsplan.worlds import Kitchen


def picking():
    world = Kitchen("manipulation", 0)
    (goal,) = world.truth.goal.parts
    (place,) = [fact.args[0] for fact in world.truth.init if fact.predicate == "robot-at"]
    return world, f"Pick up the {goal.args[0]} from the {place}.", goal


def test_a_dialogue_reaches_the_goal_and_prints():
    world, skill, goal = picking()
    model = Scripted(["fly away", "ask: Which one?", f"Robot: {skill}", "Done."])
    episode = nsplan.monologue(world.request, world, model=model, goal=goal, ask=lambda question: "That one.")
    assert episode.success and len(episode.steps) == 1
    speakers = [line.split(":")[0] for line in episode.transcript.splitlines()]
    assert speakers[:6] == ["Human", "Goal", "Scene", "Robot", "Answer", "Robot"]
    assert "fly away" in model.requests[1].messages[-1].text


def test_saying_done_is_not_success():
    world, _, goal = picking()
    assert nsplan.monologue(world.request, world, model=Scripted(["done"]), goal=goal).status == "gave-up"


@pytest.mark.parametrize(
    ("kind", "speaker"), [("success", "Success"), ("objects", "Scene"), ("progress", "Progress")]
)
def test_each_feedback_is_switched_by_itself(kind, speaker):
    world, skill, goal = picking()
    model = Scripted([skill, "done"])
    nsplan.monologue(world.request, world, model=model, goal=goal, feedback=[kind])
    told = {line.split(":")[0] for line in model.requests[1].messages[-1].text.splitlines()}
    assert told == {speaker, "Skills"}


def test_a_long_dialogue_keeps_its_request_and_stays_short():
    world = nsplan.Skills({"wave": lambda: None, "bow": lambda: None})
    model = Scripted(["wave", "bow"] * 100 + ["done"])
    episode = nsplan.monologue("Greet everybody.", world, model=model, max_steps=999, context=100)
    assert (episode.status, len(episode.steps)) == ("unverified", 200)
    last = " ".join(message.text for message in model.requests[-1].messages)
    assert "Greet everybody." in last and len(last) < 1500


def test_a_vision_model_answers_from_the_picture():
    world = nsplan.Skills({"wave": lambda: None}, lambda: nsplan.Observation(image=Image.new("RGB", (4, 4))))
    vision = Scripted(["Nobody."])
    episode = nsplan.monologue("Greet.", world, model=Scripted(["ask: Who is there?", "done"]), vision=vision)
    assert "Answer: Nobody." in episode.transcript and vision.requests[0].messages[0].images
