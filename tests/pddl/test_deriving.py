import nsplan
from nsplan.pddl import Atom, Step
from nsplan.pddl.state.derivation import DerivedFacts
from nsplan.pddl.state.simulator import Simulator

DOMAIN = """(define (domain d) (:predicates (on ?x) (wire ?x ?y) (live ?x) (dark ?x) (joined ?x) (seen ?x))
  (:derived (live ?x) (or (on ?x) (exists (?y) (and (live ?y) (wire ?y ?x)))))
  (:derived (dark ?x) (not (live ?x)))
  (:derived (joined ?x) (exists (?y) (wire ?y ?x)))
  (:action switch :parameters (?x) :effect (on ?x))
  (:action look :parameters () :effect (forall (?x) (when (joined ?x) (seen ?x)))))"""
PROBLEM = "(define (problem p) (:objects a b) (:init (wire a b)) (:goal (seen b)))"


def test_only_what_is_read_is_derived_and_only_after_its_inputs_change(monkeypatch):
    task = nsplan.parse(DOMAIN, PROBLEM)
    evaluated, evaluate = [], DerivedFacts._evaluate

    def record(self, number, state):
        evaluated.append(task.domain.strata[number][0].predicate)
        evaluate(self, number, state)

    monkeypatch.setattr(DerivedFacts, "_evaluate", record)
    simulator, dark = Simulator(task), Atom("dark", ("b",))
    assert simulator.apply(Step("look")) and evaluated == ["joined"]
    assert simulator.holds(dark) and simulator.apply(Step("look")) and simulator.holds(dark)
    assert evaluated == ["joined", "live", "dark"]
    assert simulator.apply(Step("switch", ("a",))) and not simulator.holds(dark)
    simulator.roll_back(0)
    assert simulator.holds(dark) and simulator.apply(Step("look")) and evaluated.count("joined") == 1
    simulator.set(Atom("wire", ("a", "b")), False)
    assert not simulator.holds(Atom("joined", ("b",)))
