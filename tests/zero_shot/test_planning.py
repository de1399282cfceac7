"""Control flow, with scripted samples and an embedder that counts words."""

import json
import zlib

import numpy as np
import pytest

import nsplan
from nsplan.errors import InputError
from nsplan.models import Sample, Scripted, Token
from nsplan.worlds import SymbolicWorld
from nsplan.zero_shot.lists import Demonstration, read_actions, read_examples
from nsplan.zero_shot.sampling import proposal
from nsplan.zero_shot.vectors import embed_list

ACTIONS = ["walk to fridge", "open fridge", "grab milk", "grab cup", "close fridge", "drink milk"]
EXAMPLES = {"Read a book": ["grab book"], "Get some milk": ["open fridge", "grab milk"]}


def words(texts):
    rows = np.zeros((len(texts), 512))
    for row, text in zip(rows, texts, strict=True):
        for word in set(text.split()) - {"the"}:
            row[zlib.crc32(word.encode()) % 512] += 2
    return rows


def plan(replies, task="Fetch milk", **options):
    model = Scripted(replies)
    options = {"samples": 1, "embedder": words, "examples": EXAMPLES, "shots": 1, **options}
    return nsplan.zero_shot_plan(task, ACTIONS, model=model, **options), model


def scored(text, logprob):
    return Sample(text, (Token(text, logprob),))


def test_samples_are_translated_and_the_match_is_what_the_model_sees():
    result, model = plan(["Open the big fridge", "Done"], completion=True)
    assert (result.steps, result.status) == (["open fridge"], "done")
    assert result.choices[0].sample == "Open the big fridge"
    assert result.choices[0].score == pytest.approx(2 / 6**0.5)
    assert model.requests[1].raw
    assert model.requests[1].messages[0].text == (
        "Task: Get some milk\nStep 1: Open fridge\nStep 2: Grab milk\n\n"
        "Task: Fetch milk\nStep 1: Open fridge\n"
    )
    assert "similarity alone" in result.warnings[0]


def test_each_technique_switches_off():
    replies = ["Open the big fridge", "Done"]
    assert plan(replies, translate=False)[0].steps == ["Open the big fridge"]
    assert plan(replies, dynamic_example=False)[0].examples == ("Read a book",)
    assert plan(replies, correct=False)[1].requests[1].messages[-2].text == "Open the big fridge"


@pytest.mark.parametrize(("beta", "step"), [(0.0, "grab cup"), (0.3, "open fridge")])
def test_log_probability_is_weighed_against_similarity(beta, step):
    replies = [scored("grab cup", -1.0), scored("open big fridge", -0.1), "", ""]
    result, _ = plan(replies, samples=2, beta=beta, threshold=0.6)
    assert (result.steps, result.warnings) == ([step], ())


def test_log_probability_is_averaged_over_the_step_alone():
    pieces = [("Step", -9), (" 1:", -9), (" Grab", -1), (" cup", -3), ("\nStep", -9)]
    sample = Sample("".join(text for text, _ in pieces), tuple(Token(*piece) for piece in pieces))
    assert proposal(sample) == ("Grab cup", -2)


def test_the_published_stopping_rules():
    assert plan(["grab cup", "dance"], published=True)[0].status == "no-match"
    assert plan(["grab cup", "grab cup"], published=True)[0].steps == ["grab cup"]
    assert plan(["grab cup", "grab milk"], published=True, max_steps=2)[0].status == "step-limit"
    assert plan(["grab cup"] * 3 + ["", "", "grab milk"], published=True, samples=3)[0].steps == ["grab cup"]


@pytest.mark.parametrize(
    ("sample", "steps"),
    [
        ("Open the fridge and grab the milk", ["open fridge", "grab milk"]),
        ("Grab the milk and the cup", ["grab milk", "grab cup"]),
        ("Walk to the fridge, then open it", ["walk to fridge", "open fridge"]),
    ],
)
def test_a_compound_sample_is_split(sample, steps):
    assert plan([sample, "Done"])[0].steps == steps


def test_it_neither_stops_at_once_nor_loops():
    result, _ = plan(["Done", *["open fridge", "close fridge"] * 2, "grab cup", "Done"])
    assert result.steps == ["open fridge", "close fridge", "open fridge", "grab cup"]


def test_missing_steps_are_inserted_and_impossible_ones_left_out():
    needs = {"open fridge": "walk to fridge", "grab milk": "open fridge", "grab cup": "never"}

    def check(steps):
        return all(needs.get(step, step) in steps[: n + 1] for n, step in enumerate(steps))

    result, _ = plan(["grab milk", "grab cup", "Done"], check=check)
    assert result.steps == ["walk to fridge", "open fridge", "grab milk"]
    assert [choice.origin for choice in result.choices] == ["enabling", "enabling", "sample"]
    assert any("grab cup" in warning for warning in result.warnings)


def test_a_symbolic_world_is_a_check_and_does_not_move():
    world = SymbolicWorld(nsplan.domains.open_domain("blocksworld").examples[0].problem)
    start, steps = world.truth, [str(step)[1:-1] for step in nsplan.solve(world.problem).plan[:2]]
    model = Scripted([steps[1], "Done"])
    result = nsplan.zero_shot_plan(steps[1], steps, model=model, embedder=words, world=world, samples=1)
    assert (result.steps, world.truth) == (steps, start)


def test_a_task_that_nothing_fits_is_reported_without_asking():
    result, model = plan([], task="Prove Fermat wrong")
    assert (result.status, result.steps, list(model.requests)) == ("no-fit", [], [])
    assert json.loads(result.to_json())["format"] == 1


@pytest.mark.parametrize(
    "content",
    [
        '["Open fridge", "grab_milk", "open  fridge", ""]',
        '{"actions": ["Open\xa0fridge", "grab_milk"]}',
        "\ufeffMy skills:\r\n\r\n1. Open fridge\r\n- grab_milk\r\n# old\r\nGrab milk.\r\n",
    ],
)
def test_lists_as_people_keep_them(tmp_path, content):
    (tmp_path / "list.txt").write_bytes(content.encode())
    assert read_actions(tmp_path / "list.txt") == ["Open fridge", "grab_milk"]


@pytest.mark.parametrize(("actions", "message"), [([" "], "empty"), ([1], "strings"), ({"a": 1}, "list")])
def test_a_bad_list_is_named(actions, message):
    with pytest.raises(InputError, match=message):
        read_actions(actions)


def test_examples_as_text_and_the_bundled_ones():
    text = "TASK: Nap\r\nStep 1: Lie on bed\r\n\r\nStep 2: Sleep"
    assert read_examples([text]) == [Demonstration("Nap", ("Lie on bed", "Sleep"))]
    assert {step for example in read_examples(None) for step in example.steps} <= set(read_actions(None))


def test_embeddings_are_computed_once_and_a_damaged_cache_is_rebuilt(tmp_path):
    texts, counts = [f"grab thing{n}" for n in range(100)], []

    def counting(batch):
        counts.append(len(batch))
        return words(batch)

    first = embed_list(counting, texts, tmp_path)
    assert (embed_list(counting, texts, tmp_path) == first).all() and counts.count(100) == 1
    (file,) = tmp_path.iterdir()
    content = file.read_bytes()
    for number, damaged in enumerate([content[:500], content[:9000] + b"xx" + content[9002:]], 2):
        file.write_bytes(damaged)
        assert (embed_list(counting, texts, tmp_path) == first).all() and counts.count(100) == number
    other = embed_list(lambda batch: words(batch), texts, tmp_path)
    assert (embed_list(lambda batch: -words(batch), texts, tmp_path) == -other).all()
