"""A request is read in full, or refused: never a plan for a part of it."""

from pathlib import Path

import pytest

import nsplan
from nsplan.worlds import SymbolicWorld

LAB = Path(__file__).with_name("lab.pddl")
SCENE = (
    "The robot r1 is in the lab. Samples s1 and s2 are in the lab. Sample s3 is in the store. s2 is sealed. "
    "The lab is connected to the store. The store is connected to the lab. The lab has a scanner."
)
SILENT = {"model": lambda _: "", "strategy": "sentences", "domain": LAB}


@pytest.mark.parametrize(
    ("request_", "goal"),
    [
        ("Scan the samples in the lab.", "(scanned s1) (scanned s2)"),
        ("Scan the sample that is in the store.", "(scanned s3)"),
        ("Put the samples in the lab.", "(sample-in s1 lab) (sample-in s2 lab) (sample-in s3 lab)"),
        ("Take every sample in the store to the lab.", "(sample-in s3 lab)"),
        ("Scan s3 and put it back where it was.", "(scanned s3) (sample-in s3 store)"),
        ("Scan all samples except s2.", "(scanned s1) (scanned s3)"),
        ("Bring the sealed samples to the store.", "(sample-in s2 store)"),
        ("Bring every sealed sample to the store.", "(sample-in s2 store)"),
        ("Bring the sealed sample to the store.", "(sample-in s2 store)"),
    ],
)
def test_a_restriction_picks_from_the_scene(request_, goal):
    result = nsplan.plan(request_, SCENE, **SILENT)
    assert result.solved and str(result.problem.goal) == f"(and {goal})"


@pytest.mark.parametrize(
    "request_",
    [
        "Scan s4.",
        "Unseal s2 and scan s1.",
        "Seal s1 before you scan it.",
        "Scan s1 after sealing it.",
        "Scan s1 or s2.",
        "Scan s1, then go to the store.",
        "Scan s1 and come back to the store.",
        "Scan the samples in the attic.",
    ],
)
def test_a_half_read_request_moves_nothing(request_):
    assert nsplan.plan(request_, SCENE, **SILENT).status == "not-understood"
    world = SymbolicWorld(nsplan.formulate("Scan s1.", SCENE, **SILENT).problem)
    episode = nsplan.run(request_, world, **SILENT)
    assert not episode.success and not episode.steps


@pytest.mark.parametrize(
    "sentence", ["s1 needs to be sealed.", "s1 might be sealed.", "s1 is waiting to be sealed."]
)
def test_what_is_not_so_now_is_no_fact(sentence):
    formulation = nsplan.formulate("Scan s1.", f"{SCENE} {sentence}", **SILENT)
    assert "(sealed s1)" not in str(formulation.problem)
    assert any(sentence in finding.message for finding in formulation.warnings)


@pytest.mark.parametrize(
    ("request_", "goal"),
    [
        ("Put the clear blocks on the table.", "(and (on-table a) (on-table c))"),
        ("All clear blocks should be on the table.", "(and (on-table a) (on-table c))"),
        ("Put the clear block on the table.", None),
    ],
)
def test_a_plain_adjective_picks_from_the_scene(request_, goal):
    scene = "a is on b. c is on d. a and c are clear."
    formulation = nsplan.formulate(request_, scene, **SILENT | {"domain": "blocksworld"})
    assert (str(formulation.problem.goal) if formulation.understood else None) == goal


def test_a_scene_supplies_what_the_world_does_not_report():
    problem = nsplan.formulate("Scan s1.", SCENE, **SILENT).problem
    inner = SymbolicWorld(problem)
    skills = {
        name: lambda *args, name=name: inner.step(nsplan.Step(name, args)) for name in problem.domain.actions
    }
    world = nsplan.Skills(
        skills, lambda: [fact for fact in inner.observe().facts if fact.predicate != "connected"]
    )
    links = "The lab is connected to the store. The store is connected to the lab."
    assert not nsplan.run("Scan s3.", world, **SILENT).success
    assert nsplan.run("Scan s3.", world, scene=links, **SILENT).success
