import math
import threading

import pytest

from nsplan.budget import Budget, OutOfTime, checkpoint
from nsplan.errors import InputError
from nsplan.events import Usage, charge


@pytest.mark.parametrize("timeout", [-1, math.nan, "5"])
def test_a_timeout_is_a_number_from_zero_up(timeout):
    with pytest.raises(InputError, match="timeout"):
        Budget(timeout)


def test_a_share_ends_with_its_parent_but_not_the_reverse():
    whole = Budget(1000)
    first, second = whole.share(10), whole.share(5000)
    assert 0 < first.remaining <= 10 < second.remaining <= 1000
    first.cancel()
    second.check()
    whole.cancel()
    with pytest.raises(OutOfTime):
        second.check()


def test_a_stage_counts_the_tokens_inside_it_even_if_it_fails():
    budget = Budget()
    charge(Usage(1, 100, 100))
    with pytest.raises(OutOfTime), budget.journal.stage("outer") as details:
        details.append("why")
        with budget.share(record=False).journal.stage("inner"):
            charge(Usage(1, 3, 4))
        raise OutOfTime
    assert [(e.stage, e.detail, e.prompt_tokens, e.output_tokens) for e in budget.journal.events] == [
        ("outer", "why", 3, 4)
    ]


def test_a_checkpoint_heeds_only_the_innermost_enforced_budget():
    with Budget(0).enforced():
        with Budget().enforced():
            checkpoint()
        with pytest.raises(OutOfTime):
            checkpoint()
    checkpoint()


def test_priority_holds_other_threads_except_during_sleep():
    budget = Budget(30)
    other = threading.Thread(target=budget.share().check)
    with budget.threads.priority():
        other.start()
        other.join(0.05)
        assert other.is_alive()
        while other.is_alive():
            budget.check()
            budget.threads.sleep(0.001)
