import pytest

import nsplan
from nsplan.planners import Decompose, FastDownward
from nsplan.planners.combining import portfolio
from nsplan.planners.lifted.planner import Width
from nsplan.planners.programs.kairos.program import packaged_program

DOMAIN = """(define (domain mopping) (:requirements :typing) (:types cleaner spot)
(:predicates (on ?c - cleaner ?s - spot) (dry ?s - spot) (mopped ?s - spot) (next ?a ?b - spot))
(:action walk :parameters (?c - cleaner ?a ?b - spot) :precondition (and (on ?c ?a) (next ?a ?b) (dry ?b))
  :effect (and (on ?c ?b) (dry ?a) (not (on ?c ?a)) (not (dry ?b))))
(:action mop :parameters (?c - cleaner ?a ?b - spot) :precondition (and (on ?c ?a) (next ?a ?b) (dry ?b))
  :effect (and (mopped ?b) (not (dry ?b)))))"""


def corridor(length, start):
    """Every spot but the first is to be mopped, and the goal names them in the worst order."""
    spots = [f"s{i}" for i in range(length)]
    links = " ".join(f"(next s{i} s{i + 1}) (next s{i + 1} s{i})" for i in range(length - 1))
    dry = " ".join(f"(dry {spot})" for spot in spots if spot != start)
    goal = " ".join(f"(mopped {spot})" for spot in spots[1:])
    text = f"""(define (problem p) (:domain mopping) (:objects ann - cleaner {" ".join(spots)} - spot)
    (:init (on ann {start}) {links} {dry}) (:goal (and {goal})))"""
    return nsplan.parse(DOMAIN, text)


@pytest.mark.parametrize("start", ["s0", "s7", "s14"])
def test_a_corridor_is_mopped_from_its_far_end(start):
    result = nsplan.solve(corridor(15, start), Decompose(fallback=False))
    assert [step.args[2] for step in result.plan if step.name == "mop"] == [f"s{i}" for i in range(14, 0, -1)]
    assert not [event for event in result.events if event.stage in ("dead end", "backtrack")]


class GivesUp:
    def solve(self, problem, budget):
        return nsplan.Result(nsplan.Status.GAVE_UP)


@pytest.mark.skipif(packaged_program() is None, reason="Kairos is not installed")
def test_kairos_takes_the_core_of_a_planner_that_gives_up(monkeypatch):
    monkeypatch.setattr(FastDownward, "solve", GivesUp.solve)
    monkeypatch.setattr(Width, "solve", GivesUp.solve)
    assert set(nsplan.solve(corridor(4, "s0"), portfolio.Portfolio(GivesUp())).origins) == {"kairos"}
