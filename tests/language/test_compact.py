import nsplan
from nsplan.language.compact import expand_facts


def test_a_denial_of_a_group_denies_each_member():
    problem = nsplan.parse(
        "(define (domain d) (:types lamp) (:predicates (lit ?l - lamp)))",
        "(define (problem p) (:domain d) (:objects a b - lamp) (:init) (:goal (lit a)))",
    )
    assert expand_facts(problem, "(not (lit *lamp))", {}) == "(not (lit a)) (not (lit b))"
    assert expand_facts(problem, "(not (lit a)) (lit *lamp)", {}) == "(not (lit a)) (lit a) (lit b)"
