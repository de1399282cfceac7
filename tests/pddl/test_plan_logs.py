"""Plans as other planners print them. Each log's first plan is invalid, where it has two."""

import pytest

import nsplan
from nsplan.pddl import parse_plan

TASK = "(define (problem p) (:domain d) (:objects a b c) (:init (at a)) (:goal (at c)))"
TIMED = nsplan.parse(
    """(define (domain d) (:predicates (at ?p))
    (:durative-action go :parameters (?a ?b) :duration (<= ?duration 9) :condition (at start (at ?a))
      :effect (and (at start (not (at ?a))) (at end (at ?b)))))""",
    TASK,
)
PLAIN = nsplan.parse(
    """(define (domain d) (:predicates (at ?p) (gone)) (:action remove :effect (gone))
    (:action go :parameters (?a ?b) :precondition (at ?a) :effect (and (not (at ?a)) (at ?b))))""",
    TASK,
)
STEPS = "0.000: (go a b)  [2.000]\n2.500: (go b c)  [3.000]\n"
OTHER = "0.000: (go b a)  [9.000]\n"
TIMED_LOGS = {
    "popf": "Number of literals: 3\nConstructing lookup tables: [10%] [20%]\n"
    "\x1b[01;34mNo analytic limits found\x1b[00m\nInitial heuristic = 2.000\n"
    f"b (1.000 | 2.000);;;; Solution Found\n; States evaluated: 4\n; Cost: 5.500\n{STEPS}",
    "optic": f"b (1.000 | 9.000)(G)\n; Plan found with metric 9.000\n; Time 0.02\n{OTHER}\n"
    " * All goal deadlines now no later than 9.000\n\nResorting to best-first search\n"
    f"; Plan found with metric 5.500\n{STEPS}\n * All goal deadlines now no later than 5.500\n",
    "stopped after a heading": f"; Plan found with metric 5.5\n{STEPS}\n; Plan found with metric 4\n; Time",
    "lpg": "Parsing domain file:  domain 'D' defined ... done.\nPlan computed:\n"
    "   Time: (ACTION) [action Duration; action Cost]\n 0.0000: (GO B A) [D:9.00; C:1.00]\n\n"
    "Solution number: 1\nPlan computed:\n   Time: (ACTION) [action Duration; action Cost]\n"
    " 0.0000: (GO A B) [D:2.0000; C:1.0000]\n 2.5000: (GO B C) [D:3.0000; C:1.0000]\n\n"
    "Solution number: 2\nTotal time:      0.01\nActions:         2\n     Plan file:       plan_p_2.SOL\n",
    "lpg file": "; Version LPG-td-1.4\n; Seed 7\n\n0.0000:  (GO A B) [2.0000])\n"
    "2.5000:  (GO B C) [3.0000])\n",
    "tfd": f"Best heuristic value: 1\nFound new plan:\n{OTHER}Solution with original makespan 9 found.\n"
    f"Rescheduled Plan:\n{STEPS}Solution with rescheduled makespan 5.5 found.\nSearch time: 0 seconds\n",
    "enhsp": "Grounding..\nh(n = s_0)=2.0\nProblem Solved\n\nFound Plan:\n0: (go a b) [2.0]\n"
    "0: -----waiting---- [2.5]\n2.5: (go b c) [3.0]\n\nPlan-Length:2\nMetric (Search):5.5\n",
    "plansys2": "plan: \n0\t(go a b)\t2\n2.5\t(go b c)\t3\n",
    "plansys2 with brackets": "0:\t(go a b)\t[2]\n2.5:\t(go b c)\t[3]\n",
    "ros": "[demo-1] [INFO] [17.25] [planner]: 0 (go a b) 2\n[INFO] [17.26] [planner]: 2.5 (go b c) 3\n",
    "table": "| 0 | (go a b) | 2 |\n| 2.5 | (go b c) | 3 |\n",
}
PLAIN_LOGS = {
    "downward": "INFO     translator stdin: None\n[t=0.01s, 9 KB] Solution found!\ngo b a (1)\n"
    "[t=0.01s, 9 KB] Plan length: 1 step(s).\n[t=0.02s, 9 KB] Solution found!\n"
    "[t=0.02s, 9 KB] Actual search time: 0.0s\ngo a b (1)\ngo b c (1)\n[t=0.02s, 9 KB] Plan cost: 2\n"
    "Solution found.\nRemove intermediate file output.sas\nsearch exit code: 0\n",
    "kairos": "; cost = 3\n(go b a)\n; better plan 2\n; cost = 2\n(go a b)\n(go b c)\n",
    "plan files": "(go b a)\n; cost = 1 (unit cost)\n(go a b)\n(go b c)\n; cost = 2 (unit cost)\n",
    "ff": "Cueing down from goal distance:    2 into depth [1]\n    1    [1]\n\n"
    "ff: found legal plan as follows\n\nstep    0: GO A B\n        1: GO B C\n\n"
    "time spent:    0.00 seconds instantiating 9 easy action templates\n    0.00 seconds total time\n",
    "enhsp": "Problem Solved\n\nFound Plan:\n0.0: (go a b)\n1.0: (go b c)\n\nPlan-Length:2\n",
}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\n    "])
@pytest.mark.parametrize("name", TIMED_LOGS)
def test_the_last_timed_plan_counts(name, ending):
    plan = parse_plan(TIMED, TIMED_LOGS[name].replace("\n", ending))
    assert [str(step).lower() for step in plan] == ["(go a b)", "(go b c)"]
    assert list(plan.timings) == [(0, 2), (2.5, 3)]


@pytest.mark.parametrize("name", PLAIN_LOGS)
def test_the_last_plain_plan_counts(name):
    log = PLAIN_LOGS[name]
    assert str(parse_plan(PLAIN, log)).lower() == "(go a b)\n(go b c)"
    assert nsplan.validate(PLAIN, log.splitlines(keepends=True))


@pytest.mark.parametrize(
    ("problem", "text", "cause"),
    [
        (TIMED, f"{STEPS}\n{STEPS}", "several plans"),
        (PLAIN, PLAIN_LOGS["plan files"] + "(go a b)\n", "several plans"),
        (TIMED, f"; Plan found with metric 9\n{STEPS}; Plan found with metric 5\n0.000: (go a", "truncated"),
        (TIMED, f";;;; Solution Found\n{STEPS}Then go back to a.\n", "may hold a step"),
        (TIMED, f";;;; Solution Found\n{STEPS}6.000: (og c a) [1]\n", "unknown action"),
        (TIMED, "(go a c) 2", "not clearly a duration"),
    ],
)
def test_what_is_unclear_is_named(problem, text, cause):
    verdict = nsplan.validate(problem, text)
    assert not verdict and cause in verdict.message


def test_steps_grouped_by_robot_are_one_plan():
    assert len(parse_plan(TIMED, f"{STEPS}\n; the other robot\n{OTHER}")) == 3
