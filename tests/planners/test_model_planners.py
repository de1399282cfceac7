import pytest

import nsplan
from nsplan.errors import InputError, ReplyCutOffError
from nsplan.models import Scripted
from nsplan.planners import MCTS, Direct
from tests.planners.helpers import blocks

SWAP = blocks(["ab", "c"], "(on b a)")
START, END = "(unstack a b)\n(put-down a)", "(pick-up b)\n(stack b a)"
PLAN = f"{START}\n{END}"


def published(*replies):
    return nsplan.solve(SWAP, MCTS(Scripted(replies), len(replies), rounds=1, bridge=False))


def test_samples_that_meet_in_a_state_finish_one_another():
    detour = f"(unstack a b)\n(stack a c)\n(unstack a c)\n(put-down a)\n{END}"
    result = published(f"{START}\n(stack a b)", detour, "(fly a)")
    assert (str(result.plan), result.origins) == (PLAN, ("mcts",) * 4)


def test_a_sample_is_cut_at_the_goal():
    assert str(published(f"{PLAN}\n(unstack b a)").plan) == PLAN


def test_the_published_form_adds_no_steps_of_its_own():
    assert published(START, f"(pick-up b)\n{PLAN}").status == "gave-up"


def test_the_next_round_starts_from_the_best_state():
    model = Scripted([START, END])
    assert str(nsplan.solve(SWAP, MCTS(model, 1, rounds=2, bridge=False)).plan) == PLAN
    first, second = model.requests
    assert "(on a b)" in first.messages[-1].text
    assert "(on a b)" not in second.messages[-1].text
    assert first.seed != second.seed


def test_a_bridge_finishes_a_nearly_right_sample():
    result = nsplan.solve(SWAP, MCTS(Scripted([f"{START}\n(stack b a)"]), 1))
    assert (str(result.plan), result.origins) == (PLAN, ("mcts", "mcts", "bridge", "bridge"))


def test_mcts_needs_a_sample():
    with pytest.raises(InputError):
        MCTS(Scripted([]), samples=0)


def test_direct_reads_the_plan_after_the_reasoning():
    result = nsplan.solve(SWAP, Direct(Scripted([f"First free b, then move it.\n```\n{PLAN}\n```"])))
    assert (str(result.plan), result.origins) == (PLAN, ("direct",) * 4)


def test_direct_repairs_only_on_request():
    result = nsplan.solve(SWAP, Direct(Scripted([END, PLAN])))
    assert result.status == "gave-up"
    assert "(clear b)" in result.message
    model = Scripted([END, PLAN])
    assert nsplan.solve(SWAP, Direct(model, repairs=1)).solved
    assert "needs (clear b)" in model.requests[1].messages[-1].text


def test_a_reply_that_is_cut_off_is_a_clear_error():
    with pytest.raises(ReplyCutOffError):
        nsplan.solve(SWAP, Direct(Scripted([ReplyCutOffError("cut off")])))
