import re

import pytest

from nsplan.errors import InputError
from nsplan.generators import generate
from nsplan.pddl import parse_plan, validate
from nsplan.pddl.plans.plan_reader import as_plan

PROBLEM = generate("blocksworld", 3).problem


@pytest.mark.parametrize(
    "form",
    [
        "(A)\n(B)\n; cost = 2 (unit cost)\n",
        "\ufeff(A)\r\n\r\n(B)\r\n",
        "(A) (B)",
        "(A), then (B).",
        "(A) -> (B)",
        "((A) (B))",
        "(\n (A)\n (B)\n)",
        "0.000: (A) [1.000]\n1.000: (B) [1.000]",
        "1. (A)\n2) (B)",
        "1.(A)\n(2) (B)",
        "1. (A) 2. (B)",
        "1. A\n2. B",
        "A (1)\nB (1)",
        "- `(A)`\n+ **(B)**",
        "`(A)`\n`(B)`",
        "**Step 1:** (A)\n**Step 2**: (B)",
        "### Step 1: (A)\n### Step 2: (B)",
        "| Step | Action |\n|---|---|\n| 1 | (A) |\n| 2 | B |",
        "(A) ; first\n# (put-down b1)\n(B) // second",
        "(A) (it is clear)\n(B) - done",
        '["(A)", "(B)"]',
        '{"plan": ["(A)", "(B)"]}',
        '[\n  "A",\n  "B"\n]',
        "pick-up(b1)\nstack(b1, b2)",
        "(A)\n(stack b1\n   b2)",
        "Here is the plan:\n(A)\n(B)\nThis reaches the goal.",
        "[PLAN]\nA\nB\n[PLAN END]",
        "(A)\n(B)\nDone",
        "1. Lift b1 off the table\n   (A)\n2. Stack it on b2\n   (B)",
        "1. Lift block b1, which is clear, off the table: (A)\n2. Set it on b2: (B)",
        "First try:\n```\n(put-down b1)\n```\nBetter:\n```pddl\n(A)\n(B)\n```\n",
        "<think>\n(put-down b1)\n</think>\n(A)\n(B)",
        "ff: found legal plan\nstep 0: A\n     1: B\n\ntime spent: 0.00 seconds\n  0.00 seconds total",
    ],
)
def test_forms(form):
    text = re.sub(r"\bB\b", "stack b1 b2", re.sub(r"\bA\b", "pick-up b1", form))
    assert str(parse_plan(PROBLEM, text)) == "(pick-up b1)\n(stack b1 b2)"


@pytest.mark.parametrize(
    "text",
    [
        "(pick-up b1)\n(fly b1 moon)",
        "(pick-up b1)\nstak b1 b2",
        "pick-up b1\nfly b1 moon",
        "pick-up b1\nstack b1 b9",
        "1. pick-up b1\n2. stak b8 b9",
    ],
)
def test_a_wrong_step_is_kept_for_the_validator(text):
    assert len(parse_plan(PROBLEM, text)) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(pick-up b1)\n(stack b1", ":2: .*truncated"),
        ("(pick-up b1\n(stack b1 b2)", ":1: .*missing"),
        ("I cannot solve this.", "holds no step"),
        ("<think>\n(pick-up b1)\n", "holds no step"),
        (str(PROBLEM), "swapped"),
        ("\0\1", "binary"),
        (None, "expected the plan's text"),
    ],
)
def test_unreadable_plans(text, message):
    with pytest.raises(InputError, match=message):
        parse_plan(PROBLEM, text)


def test_comments_alone_are_the_empty_plan_and_prose_is_an_invalid_one():
    assert parse_plan(PROBLEM, "; cost = 0\n") == ()
    assert "holds no step" in validate(PROBLEM, "No idea.").message


TOWER = "(pick-up b1)\n(stack b1 b2)"
READ = [
    *("then (U)", "Finally, (U)", "3 - (U)", "- [ ] (U)", "\u200b(U)", "\ufeff(U)", "c) (U)", "#3 (U)"),
    *("Step #3: (U)", "# Step 3: (U)", "robot1: (U)", "and then U", "\uff08U\uff09", "<think>so</think>(U)"),
]
READ_OR_REFUSED = [
    *("3. teleport", "The next step is to stack b1 b2", "The arm unstacks b1 from b2.", "# Step three: (U)"),
    *("Action: (fly x y)", "then teleport", "The robot has to lift b1."),
    *("U)", "unstack b1 bb", "(unstack (b1 b2))", "robot1: (unstak b1 b2)", "robot1: U", "We end with (U)."),
    *("Unstack b1 from b2.", "Take b1 off b2.", "3. Pick up the top one", "Repeat step 2", "<li>U</li>"),
    *('{"action": "unstack"}', "fly b1 b2", "[U]", "Do not (U)", "```\n(U)\n```", "### Last: U", "b1: (fly)"),
]


def spelt(form):
    return re.sub(r"\bU\b", "unstack b1 b2", form)


@pytest.mark.parametrize("form", READ)
def test_a_step_among_other_words_is_read(form):
    assert str(parse_plan(PROBLEM, f"{TOWER}\n{spelt(form)}")) == f"{TOWER}\n(unstack b1 b2)"


@pytest.mark.parametrize(
    "text",
    [
        *(f"{TOWER}\n{form}" for form in READ_OR_REFUSED),
        *(f"{form}\n{TOWER}" for form in ("U)", "We start with (U).", "Unstack b1 from b2.", "fly b3 b2")),
        *(
            TOWER + tail
            for tail in ("; (U)", " followed by (U)", " and U", " (fly x y)", " twice", " (ok) (U)")
        ),
        f"```\n{TOWER}\n```\nthen (U)",
        f"Plan: U\n{TOWER}",
        f"pick-up b1 b9\n{TOWER}",
        f"{TOWER} // then (U)",
        "1. (pick-up b1)\n2. Drop b1\n3. (stack b1 b2)",
        f"```\n(U)\n```\nand\n```\n{TOWER}\n```",
    ],
)
def test_what_might_be_a_step_is_never_skipped(text):
    try:
        assert len(parse_plan(PROBLEM, spelt(text))) == 3
    except InputError as error:
        assert re.match(r"<plan>:\d: cannot read", str(error))


@pytest.mark.parametrize(
    "text",
    [
        f"Plan to stack b1 on b2\n\n{TOWER}\nNow b1 is on b2.",
        f"Here is a plan to stack the blocks:\n```\n{TOWER}\n```\nThis will stack b1 on b2.",
        f"{TOWER}\nState: (on b1 b2) (clear b1)",
        "pick-up b1, then stack b1 b2",
        "10.0: (stack b1 b2) [1]\n9.5: (pick-up b1) [1]",
        "0.2: (stack b1 b2) [0.1] 0.1: (pick-up b1) [0.1]",
        ["1: (stack b1 b2)", "0: (pick-up b1)"],
    ],
)
def test_titles_remarks_and_time_stamps(text):
    assert str(as_plan(PROBLEM, text)) == TOWER


def test_time_stamps_out_of_order_must_be_complete():
    with pytest.raises(InputError, match=r":3: .*no time stamp"):
        parse_plan(PROBLEM, "2: (stack b1 b2)\n1: (pick-up b1)\n(unstack b1 b2)")
