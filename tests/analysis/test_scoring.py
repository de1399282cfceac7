import pytest

import nsplan
from nsplan.errors import Finding
from nsplan.evaluation.suites.diagnose import names_a_cause


def blocks(init):
    text = f"(define (problem p) (:objects a b - block) (:init (on-table b) {init}) (:goal (on b a)))"
    return nsplan.parse(nsplan.domains.open_domain("blocksworld").domain, text)


@pytest.mark.parametrize(
    ("message", "counts"),
    [
        ("lacks (on a b)", True),
        ("lacks (on a ?y)", True),
        ("the goal (on b a) cannot be reached", False),
        ("(on-table b) is odd", False),
        ("something is wrong", False),
    ],
)
def test_only_a_finding_about_a_real_difference_scores(message, counts):
    assert names_a_cause([Finding("error", message)], blocks(""), blocks("(on a b)")) == counts
