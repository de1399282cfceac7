import pytest

import nsplan
from nsplan.errors import InputError

SIGNATURE = "(define (domain d) (:predicates (shut ?d) (open ?d)) (:action push :parameters (?d)))"
OURS = "(:trajectory (:state (shut a) (shut b)) (:action (push a)) (:state (open a) (shut b)))"
SAM = "((:init (shut a) (shut b))\n(operator: (push a))\n(:state (open a) (shut b))\n)"


def learned(folder, text):
    (path := folder / "walk.trajectory").write_text(text)
    return nsplan.learn_domain(SIGNATURE, [path]).domain.actions["push"]


def test_the_sam_learners_format_teaches_the_same(tmp_path):
    action = learned(tmp_path, SAM)
    assert action == learned(tmp_path, OURS)
    assert [str(atom) for effect in action.effects for atom in effect.adds] == ["(open ?d)"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("(open a)", "(= (force a) 2)", "numbers"), ("operator:", "operators: (nop)", "several agents")],
)
def test_what_cannot_be_learned_from_is_named(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        learned(tmp_path, SAM.replace(old, new))
