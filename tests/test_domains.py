import re
import shutil

import pytest

from nsplan.domains import bundled, locate, open_domain
from nsplan.errors import InputError
from nsplan.pddl import validate
from nsplan.pddl.model.formulas import conjuncts
from nsplan.pddl.state.simulator import Simulator


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(locate("blocksworld"), tmp_path / "mine")


def test_the_bundled_names():
    assert {"barman-new", "blocksworld", "blocksworld-new", "gripper-new"} <= set(bundled())


@pytest.mark.parametrize("name", bundled())
def test_every_predicate_and_action_has_phrases_that_name_all_arguments(name):
    folder = open_domain(name)
    actions = {name: action.parameters for name, action in folder.domain.actions.items()}
    for signatures, phrases in [
        (folder.domain.predicates, folder.predicate_phrases),
        (actions, folder.action_phrases),
    ]:
        assert phrases.keys() == signatures.keys()
        for key, wordings in phrases.items():
            assert {len(set(re.findall(r"\?\d+", text))) for text in wordings} == {len(signatures[key])}


@pytest.mark.parametrize("name", bundled())
def test_the_worked_plan_passes_cumulative_subgoals_in_order(name):
    for example in open_domain(name).examples or [None]:
        assert "Your goal is" in example.text and not example.problem.warnings
        assert validate(example.problem, example.plan)
        assert example.subgoals[-1] == example.problem.goal
        simulator, steps, earlier = Simulator(example.problem), iter(example.plan), set()
        for subgoal in example.subgoals:
            assert earlier < set(conjuncts(subgoal))
            earlier = set(conjuncts(subgoal))
            while not simulator.holds(subgoal):
                assert simulator.apply(next(steps))


def test_a_users_folder_loads_like_a_bundled_one(folder):
    assert open_domain(folder) == open_domain("blocksworld")


def test_a_bare_file_needs_no_folder_and_takes_examples_and_phrases(folder):
    example = (folder / "examples/tower.txt", folder / "examples/tower.pddl")
    opened = open_domain(folder / "domain.pddl", [example], {"ON": "?y carries ?x"})
    assert opened.predicate_phrases == {"on": ("?2 carries ?1",)}
    assert [example.problem.name for example in opened.examples] == ["tower"]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("phrases.toml", "format = 2", "reads format 1"),
        ("phrases.toml", "[predicates", "not valid TOML"),
        ("phrases.toml", "[verbs]", "unknown key 'verbs'"),
        ("phrases.toml", "[predicates]\nclaer = 'x'", "did you mean 'clear'"),
        ("phrases.toml", "[predicates]\nclear = '?z is free'", r"\?z is not one of its parameters"),
        ("phrases.toml", "[actions]\nstack = 3", "must be a string"),
        ("examples/tower.plan", "(pick-up b1)", r"tower.plan: invalid: step 1"),
        ("examples/tower.subgoals", "(on b1 b9)", "tower.subgoals.*unknown object 'b9'"),
    ],
)
def test_faults_in_a_folder_are_named(folder, file, text, message):
    (folder / file).write_text(text)
    with pytest.raises(InputError, match=message):
        open_domain(folder)


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(InputError, match="did you mean 'gripper-new'"):
        open_domain("griper-new")
