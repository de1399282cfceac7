import pytest

import nsplan
from nsplan import Step
from nsplan.evaluation.suites.workcell import Workcell
from nsplan.execution.robot.interpreter import Program
from nsplan.generators import generate
from nsplan.language.asking import Rejected
from nsplan.models import Scripted

PROBLEM = generate("blocksworld", 3).problem


def test_every_fault_in_the_bindings_is_reported_before_anything_moves():
    moved = []
    skills = {"pick_up": moved.append, "stack": moved.append, "unstak": print, "put-down": moved.append}
    with pytest.raises(nsplan.InputError) as caught:
        nsplan.execute(PROBLEM, nsplan.Skills(skills))
    assert all(word in str(caught.value) for word in ("unstak", "(stack ?x ?y)", "(unstack ?x ?y) has no"))
    assert not moved


def test_an_exception_in_a_skill_is_a_failed_step():
    faults = [ZeroDivisionError("jam")]

    def move(*args):
        if faults:
            raise faults.pop()

    episode = nsplan.execute(PROBLEM, nsplan.Skills(dict.fromkeys(PROBLEM.domain.actions, move)))
    assert episode.success and episode.outcomes[0].message == "ZeroDivisionError: jam"


def test_code_may_call_assign_and_index():
    seen = []
    primitives = {"pose": lambda name: {"xy": (1, 2)}, "move": lambda x, y=0: seen.append((x, y))}
    Program("p = pose(b)\nx, y = p['xy']\nmove([x, -3][1], y=p['xy'][1])", primitives, {"b": "a"}).run()
    assert seen == [(-3, 2)]


@pytest.mark.parametrize(
    "code",
    [
        "import os",
        "move(1).real",
        "move(1 + 1)",
        "open('file')",
        "for x in [1]: move(x)",
        "move(*[1])",
        "move(**{'x': 1})",
        "move(f'{1}')",
        "move(lambda: 1)",
        "move(x)",
        "move(1, 2, 3)",
        "move([y for y in [1]])",
        "move[0] = 1",
        "move(" + "[" * 50 + "]" * 50 + ")",
        "move(" * 500,
    ],
)
def test_anything_else_is_refused_before_the_first_call(code):
    seen = []
    with pytest.raises(Rejected):
        Program(f"move(0)\n{code}", {"move": lambda x: seen.append(x)}, {}).run()
    assert not seen


def coded(replies, **options):
    cell, model = Workcell(PROBLEM), Scripted(replies)
    skills = nsplan.CodedSkills(cell.primitives, cell.observe, model=model, **options)
    skills.prepare(PROBLEM.domain)
    step = nsplan.solve(PROBLEM).plan[0]
    return skills, skills.step(step), model.requests, step


def test_an_error_goes_back_and_working_code_is_kept():
    skills, outcome, requests, step = coded(["grab(x)", "```python\ngrasp(detect(x))\n```"])
    assert outcome.ok and "grab" in requests[1].messages[-1].text
    assert "The pose of the block" in requests[0].messages[-1].text
    assert skills.code == {step.name: "grasp(detect(x))"}


def test_after_a_partial_failure_the_model_sees_the_world_again():
    skills, outcome, requests, step = coded(["grasp(detect(x))\ndetect('none')", "detect(x)"])
    assert outcome.ok and not skills.code
    assert f"(holding {step.args[0]})" in requests[1].messages[-1].text


def test_repairs_are_bounded():
    _, outcome, requests, _ = coded(["no code"] * 9)
    assert (outcome.ok, len(requests)) == (False, 5)


def test_skills_without_a_domain_fail_on_an_unknown_step():
    assert not nsplan.Skills({"wave": print}).step(Step("bow")).ok
