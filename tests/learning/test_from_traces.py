import itertools
import random
import subprocess
import sys
from dataclasses import replace

import pytest

import nsplan
from nsplan.pddl import Atom, Step, parse_domain
from nsplan.pddl.state.simulator import Simulator
from nsplan.worlds import SymbolicWorld

SIGNATURE = """(define (domain doors) (:types door)
  (:predicates (open ?d - door) (locked ?d - door))
  (:action push :parameters (?d - door)) (:action unlock :parameters (?d - door))
  (:action kick :parameters (?d - door)))"""
TRACE = """(:trajectory (:state (locked a))
(:failed (push a)) (:state (locked a))
(:action (unlock a)) (:state)
(:action (push a)) (:state (open a)))"""


def learned(tmp_path, *texts, signature=SIGNATURE, **options):
    paths = [tmp_path / f"trace{number}" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode())
    return nsplan.learn_domain(signature, paths, **options)


def test_a_negative_precondition_is_learned_and_an_unseen_action_is_named(tmp_path):
    result = learned(tmp_path, TRACE)
    assert str(result.domain.actions["push"].precondition) == "(and (not (open ?d)) (not (locked ?d)))"
    assert "kick" not in result.domain.actions
    assert [doubt.message for doubt in result.doubts if doubt.kind == "unseen-action"] == [
        "'kick' was never seen to succeed, and is left out"
    ]


def test_pruning_keeps_only_what_a_failure_needs(tmp_path):
    result = learned(tmp_path, TRACE, prune=True)
    assert str(result.domain.actions["push"].precondition) == "(and (not (locked ?d)))"


def test_a_trace_as_people_save_it_gives_the_same_domain(tmp_path):
    messy = "\ufeff; Monday\r\n\r\n" + TRACE.upper().replace("\n", "\r\n\r\n")
    assert learned(tmp_path, messy).domain == learned(tmp_path, TRACE).domain


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(:trajectory (:state) (:action (push b)) (:state))", "contradict each other"),
        ("(:trajectory (:state) (:action (pull a)) (:state))", "pull"),
        ("(:trajectory (:state (open a b)))", "the signature has"),
        ("(:trajectory (:state) (:action (push a)) (:state (open b)))", "not about its arguments"),
        ("(:trajectory (:state) (:action (push a)))", "no state follows"),
        ("", "is empty"),
    ],
)
def test_a_bad_trace_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(nsplan.InputError, match=message):
        learned(tmp_path, TRACE, text)


def test_noise_outvotes_a_misread_fact(tmp_path):
    good = "(:trajectory (:state) (:action (push a)) (:state (open a)))"
    result = learned(tmp_path, *[good] * 20, good.replace("(open a)", ""), noise=0.05)
    assert result.domain.actions["push"].effects[0].adds == (Atom("open", ("?d",)),)


def test_episodes_and_their_log_teach_a_domain_whose_plans_are_valid(tmp_path):
    log, episodes = tmp_path / "log.jsonl", []
    for seed in range(3):
        problem = nsplan.generators.generate("blocksworld", 6, seed).problem
        episodes.append(nsplan.execute(problem, SymbolicWorld(problem, slip=0.1, seed=seed), log=log))
    domain = nsplan.learn_domain(problem.domain, episodes).domain
    assert nsplan.learn_domain(problem.domain, log).domain == domain
    fresh = nsplan.generators.generate("blocksworld", 5, 9).problem
    assert nsplan.validate(fresh, nsplan.solve(replace(fresh, domain=domain)).plan)


def test_the_command_prints_the_domain(tmp_path):
    (tmp_path / "signature.pddl").write_text(SIGNATURE)
    (tmp_path / "trace").write_text(TRACE)
    command = [sys.executable, "-m", "nsplan", "learn", "signature.pddl", "trace", "--out", "doors"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert set(parse_domain(done.stdout).actions) == {"push", "unlock"}
    assert set(nsplan.domains.open_domain(tmp_path / "doors").domain.actions) == {"push", "unlock"}


@pytest.mark.parametrize("seed", range(60))
def test_a_learned_step_does_in_truth_what_it_says_even_with_repeated_arguments(tmp_path, seed):
    dice = random.Random(seed)
    atoms = [f"({p} {x})" for p in "pq" for x in ("?x", "?y", "?z")]
    literals = [*atoms, *(f"(not {atom})" for atom in atoms)]
    text = f"""(define (domain d) (:predicates (p ?x) (q ?x)) (:action act :parameters (?x ?y ?z)
      :precondition (and {dice.choice(literals)}) :effect (and {" ".join(dice.sample(literals, 3))})))"""
    truth = nsplan.parse(text, "(define (problem t) (:domain d) (:objects a b c) (:init) (:goal (p a)))")
    facts = [Atom(predicate, (name,)) for predicate in "pq" for name in "abc"]

    def samples(count):
        for _ in range(count):
            state = frozenset(fact for fact in facts if dice.random() < 0.5)
            yield state, Step("act", tuple(dice.choices("abc", k=3)))

    def after(domain, state, step):
        simulator = Simulator(replace(truth, domain=domain, init=state))
        return simulator.state() if simulator.apply(step) else None

    tried = ((state, step, after(truth.domain, state, step)) for state, step in samples(200))
    seen = list(itertools.islice((each for each in tried if each[2] is not None), dice.randint(2, 25)))
    trace = "\n".join(
        f"(:trajectory (:state {' '.join(map(str, a))}) (:action {step}) (:state {' '.join(map(str, b))}))"
        for a, step, b in seen
    )
    domain = learned(tmp_path, trace, signature=text).domain
    assert any(after(domain, state, step) is not None for state, step, _ in seen)
    for state, step in samples(150):
        assert after(domain, state, step) in (None, after(truth.domain, state, step))
