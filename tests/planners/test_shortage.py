"""What a dead end shows to be short is fetched earlier."""

import pytest

import nsplan
from nsplan.evaluation.suites.disguise import restructure
from nsplan.planners import Decompose

RIVER = """(define (domain river) (:types stop log hut)
  (:predicates (raft-at ?s - stop) (flows ?a ?b - stop) (lies ?l - log ?s - stop) (aboard ?l - log)
               (stands ?h - hut ?s - stop) (heated ?h - hut))
  (:action drift :parameters (?a ?b - stop) :precondition (and (raft-at ?a) (flows ?a ?b))
    :effect (and (not (raft-at ?a)) (raft-at ?b)))
  (:action load :parameters (?l - log ?s - stop) :precondition (and (raft-at ?s) (lies ?l ?s))
    :effect (and (not (lies ?l ?s)) (aboard ?l)))
  (:action burn :parameters (?l - log ?h - hut ?s - stop)
    :precondition (and (raft-at ?s) (stands ?h ?s) (aboard ?l))
    :effect (and (not (aboard ?l)) (heated ?h))))"""


def river(stops, logs, huts):
    objects = {"stop": stops, "log": logs, "hut": huts}
    declared = " ".join(f"{kind}{i} - {kind}" for kind, count in objects.items() for i in range(count))
    facts = [f"(flows stop{i} stop{i + 1})" for i in range(stops - 1)]
    facts += [f"(lies log{i} stop{1 + i % (stops - 2)})" for i in range(logs)]
    facts += [f"(stands hut{i} stop{stops - 1})" for i in range(huts)]
    goal = " ".join(f"(heated hut{i})" for i in range(huts))
    text = f"(:objects {declared}) (:init (raft-at stop0) {' '.join(facts)}) (:goal (and {goal}))"
    return nsplan.parse(RIVER, f"(define (problem p) (:domain river) {text})")


def test_what_later_goals_need_is_gathered_on_the_way_and_no_more():
    result = nsplan.solve(river(stops=40, logs=60, huts=30), Decompose(fallback=False))
    assert len(result.plan) == 39 + 30 + 30
    assert "fetch" in result.origins


@pytest.mark.parametrize("seed", range(3))
def test_it_does_not_matter_how_the_task_is_written(seed):
    problem = nsplan.parse(*restructure(river(stops=20, logs=40, huts=20), seed))
    assert len(nsplan.solve(problem, Decompose(fallback=False)).plan) == 19 + 20 + 20


VOYAGE = """(define (domain voyage) (:requirements :typing :negative-preconditions) (:types ration day)
  (:predicates (sailed) (for-sale ?r - ration) (stowed ?r - ration) (fed ?d - day))
  (:action buy :parameters (?r - ration) :precondition (and (not (sailed)) (for-sale ?r))
    :effect (and (not (for-sale ?r)) (stowed ?r)))
  (:action sail :parameters () :effect (sailed))
  (:action eat :parameters (?r - ration ?d - day) :precondition (and (sailed) (stowed ?r))
    :effect (and (not (stowed ?r)) (fed ?d))))"""


def test_a_chance_may_be_lost_without_any_map():
    rations, days = [f"r{i}" for i in range(50)], [f"d{i}" for i in range(40)]
    problem = nsplan.parse(
        VOYAGE,
        f"""(define (problem p) (:domain voyage)
        (:objects {" ".join(rations)} - ration {" ".join(days)} - day)
        (:init {" ".join(f"(for-sale {r})" for r in rations)})
        (:goal (and {" ".join(f"(fed {d})" for d in days)})))""",
    )
    result = nsplan.solve(problem, Decompose(fallback=False))
    assert len(result.plan) == 40 + 1 + 40
    assert "fetch" in result.origins
