"""Subgoal patterns. The scripted model tests control flow only."""

import json

import pytest

import nsplan
from nsplan.errors import ModelError
from nsplan.models import Scripted
from nsplan.planners import Pattern

SETTLED = {
    "name": "settled",
    "parameters": "?b - block",
    "condition": """(or (and (on-table ?b) (not (exists (?c - block) (goal-on ?b ?c))))
        (exists (?c - block) (and (on ?b ?c) (goal-on ?b ?c) (settled ?c))))""",
}
STACK = {
    "parameters": "?b ?c - block",
    "when": "(and (goal-on ?b ?c) (settled ?c) (clear ?c) (clear ?b))",
    "reach": "(on ?b ?c)",
}
UNSTACK = {
    "parameters": "?b - block",
    "when": "(and (clear ?b) (not (settled ?b)))",
    "reach": "(on-table ?b)",
}


def text(*rules, definitions=(SETTLED,), **more):
    return json.dumps({"definitions": definitions, "rules": rules, **more})


def blocks(size):
    return nsplan.generators.generate("blocksworld", size).problem


def test_a_pattern_that_is_checked_on_small_tasks_solves_a_large_one_with_no_model():
    model = Scripted([f"```json\n{text(STACK)}\n```", text(STACK, UNSTACK)])
    pattern = Pattern.draft([blocks(5), blocks(7)], model)
    assert "no rule applies" in model.requests[1].messages[-1].text
    result = nsplan.solve(blocks(40), Pattern(pattern.text))
    assert result.solved and len(result.plan) <= 4 * 40 and set(result.origins) == {"pattern"}
    assert json.loads(pattern.text)["format"] == 1 and len(model.requests) == 2


def test_a_pattern_that_never_passes_is_not_returned():
    with pytest.raises(ModelError, match="no rule applies"):
        Pattern.draft([blocks(7)], Scripted([text(STACK)] * 2), repairs=1)


def test_rules_that_undo_each_other_give_up():
    lift = {"parameters": "?b - block", "when": "(and (clear ?b) (on-table ?b))", "reach": "(holding ?b)"}
    drop = {"parameters": "?b - block", "when": "(holding ?b)", "reach": "(on-table ?b)"}
    result = nsplan.solve(blocks(5), Pattern(text(drop, lift, UNSTACK)))
    assert result.status == "gave-up" and "undo each other" in result.message


def test_a_pattern_keeps_the_rules():
    problem = blocks(5)
    moved = nsplan.solve(problem, Pattern(text(STACK, UNSTACK))).plan[0].args[0]
    result = nsplan.solve(
        problem, Pattern(text(STACK, UNSTACK)), constraints=f"(always (not (holding {moved})))"
    )
    assert result.status == "gave-up"


@pytest.mark.parametrize(
    ("pattern", "fault"),
    [
        ("__import__('os')", "JSON"),
        ("[]", "JSON"),
        (text({"when": "(arm-empty)"}), "JSON|arm-empty"),
        (text(STACK, format=2), "format 2"),
        (text({**STACK, "reach": "(settled ?b)"}), "settled"),
        (text(definitions=[{**SETTLED, "condition": "(not (settled ?b))"}]), "own negation"),
        (text(definitions=[{**SETTLED, "name": "clear"}]), "predicate already"),
    ],
)
def test_a_malformed_pattern_is_refused(pattern, fault):
    with pytest.raises(nsplan.InputError, match=fault):
        nsplan.solve(blocks(3), Pattern(pattern))
