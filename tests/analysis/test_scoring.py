import pytest

import nsplan
from nsplan.errors import Finding
from nsplan.evaluation.suites.diagnose import names_a_cause
from nsplan.pddl import Atom


def blocks(init):
    text = f"(define (problem p) (:objects a b - block) (:init (on-table b) {init}) (:goal (on b a)))"
    return nsplan.parse(nsplan.domains.open_domain("blocksworld").domain, text)


@pytest.mark.parametrize(
    ("atom", "counts"),
    [
        (Atom("on", ("a", "b")), True),
        (Atom("on", ("a", "?y")), True),
        (Atom("on", ("b", "a")), False),
        (Atom("on-table", ("b",)), False),
    ],
)
def test_only_a_finding_about_a_real_difference_scores(atom, counts):
    finding = Finding("error", "lacks (on a b)", atoms=(atom,))
    assert names_a_cause([finding], blocks(""), blocks("(on a b)")) == counts
