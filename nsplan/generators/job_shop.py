"""Jobs that each visit machines in an order of their own, with a machine's lock spelled in several ways."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

from nsplan.pddl import Problem, parse

# For each job, its machines in turn, each with a duration.
Jobs = Sequence[Sequence[tuple[int, float]]]


class Lock(NamedTuple):
    needs: str
    takes: str
    gives: str
    init: str = ""
    rule: str = ""


LOCKS: Mapping[str, Lock] = {
    "free": Lock("(free ?m)", "(not (free ?m))", "(free ?m)", "(free ?m)"),
    "busy": Lock("(not (busy ?m))", "(busy ?m)", "(not (busy ?m))"),
    "counted": Lock("(= (load ?m) 0)", "(increase (load ?m) 1)", "(decrease (load ?m) 1)", "(= (load ?m) 0)"),
    "assigned": Lock("(< (load ?m) 1)", "(assign (load ?m) 1)", "(assign (load ?m) 0)", "(= (load ?m) 0)"),
    "quantified": Lock("(not (exists (?x - task) (on ?x ?m)))", "(on ?t ?m)", "(not (on ?t ?m))"),
    "rule": Lock(
        "(and)",
        "(on ?t ?m)",
        "(not (on ?t ?m))",
        rule="""(forall (?m - machine ?x ?y - task)
          (always (or (= ?x ?y) (not (needs ?x ?m)) (not (needs ?y ?m))
            (not (on ?x ?m)) (not (on ?y ?m)))))""",
    ),
}


def random_jobs(jobs: int, machines: int, seed: int = 0) -> Jobs:
    random = Random(f"{jobs} {machines} {seed}")
    return [
        [(m, random.randint(1, 99)) for m in random.sample(range(machines), machines)] for _ in range(jobs)
    ]


def job_shop(jobs: Jobs, lock: str = "free") -> Problem:
    """Task `t2-0` is the first of job 2."""
    way, machines = LOCKS[lock], sorted({f"m{machine}" for job in jobs for machine, _ in job})
    tasks, init = [], [way.init.replace("?m", machine) for machine in machines]
    for j, job in enumerate(jobs):
        tasks += [f"t{j}-{n}" for n in range(len(job) + 1)]
        init.append(f"(ready t{j}-0)")
        for n, (machine, length) in enumerate(job):
            init.append(
                f"(then t{j}-{n} t{j}-{n + 1}) (needs t{j}-{n} m{machine}) (= (length t{j}-{n}) {length})"
            )
    return parse(
        f"""(define (domain shop) (:types task machine)
          (:predicates (ready ?t - task) (then ?t ?u - task) (needs ?t - task ?m - machine)
            (free ?m - machine) (busy ?m - machine) (on ?t - task ?m - machine))
          (:functions (length ?t - task) (load ?m - machine))
          (:durative-action do :parameters (?t ?u - task ?m - machine) :duration (= ?duration (length ?t))
            :condition (at start (and (ready ?t) (then ?t ?u) (needs ?t ?m) {way.needs}))
            :effect (and (at start (and (not (ready ?t)) {way.takes}))
              (at end (and (ready ?u) {way.gives})))))""",
        f"""(define (problem orders) (:domain shop)
          (:objects {" ".join(tasks)} - task {" ".join(machines)} - machine) (:init {" ".join(init)})
          (:goal (and {" ".join(f"(ready t{j}-{len(job)})" for j, job in enumerate(jobs))}))
          {way.rule and f"(:constraints {way.rule})"})""",
    )
