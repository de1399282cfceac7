"""Control flow of the closed questions: the replies are scripted."""

import nsplan
from nsplan.execution.robot.calls import possible_calls
from nsplan.models import Abilities, Scripted
from nsplan.worlds import Kitchen


class Small(Scripted):
    abilities = Abilities(grammars=True, parameters=10**9)


def test_only_well_typed_calls_are_offered():
    def locate(name: str) -> complex: ...
    def drive(spot: complex) -> None: ...
    def greet(name: str, loudly: bool = False) -> None: ...

    primitives = {"locate": locate, "drive": drive, "greet": greet}
    assert possible_calls(primitives, ["x"]) == ["drive(locate(x))", "greet(x)"]
    assert possible_calls(primitives, [f"x{number}" for number in range(40)]) == []


def test_a_call_that_failed_is_not_offered_again():
    done = []

    def shove(name: str) -> None:
        raise RuntimeError("too heavy")

    def lift(name: str) -> None:
        done.append(name)

    model = Small(["shove(x0)", "lift(x0)"])
    assert nsplan.CodedSkills([shove, lift], model=model).step(nsplan.Step("move", ("box",))).ok
    assert done == ["box"]
    assert model.requests[1].messages[-1].text.endswith("Options: lift(x0)")


def test_done_follows_the_progress_report_and_not_the_model():
    world = Kitchen("manipulation", 0)
    (goal,) = world.truth.goal.parts
    (place,) = [fact.args[0] for fact in world.truth.init if fact.predicate == "robot-at"]
    model = Small([f"pick up {goal.args[0]} from {place}"])
    assert nsplan.monologue(world.request, world, model=model, goal=goal).success
    (request,) = model.requests
    assert "done" not in request.messages[-1].text.partition("Options:")[2]
