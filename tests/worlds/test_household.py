import pytest

from nsplan.errors import InputError
from nsplan.evaluation.suites.zero_shot import best_lcs
from nsplan.worlds.household import Line, VirtualHome, from_english, read_script, to_english, write_script
from nsplan.worlds.household.scripts import FORMS


def test_every_action_goes_to_english_and_back():
    things = ("coffee_cup", "1"), ("kitchen_counter", "1")
    lines = [Line(action, things[: form.count("{}")]) for action, form in FORMS.items()]
    assert len(lines) == 45
    assert [from_english(to_english(line).capitalize()) for line in lines] == lines
    assert read_script(write_script(lines)) == lines


def test_the_two_kinds_of_putting_back():
    assert str(from_english("Put cup on table")) == "[PUTBACK] <cup> (1) <table> (1)"
    assert str(from_english("put back cup")) == "[PUTOBJBACK] <cup> (1)"


def test_names_keep_their_hyphens():
    line = from_english("Put shoe-care kit on mini-bar")
    assert str(line) == "[PUTBACK] <shoe-care_kit> (1) <mini-bar> (1)"
    assert read_script(str(line)) == [line] and to_english(line) == "put shoe-care kit on mini-bar"


def test_a_script_as_it_is_saved():
    text = "\ufeffNap\r\nGo and lie down.\r\n\r\n[Walk] <Living Room> (1.417)\r\n\r\n[sleep]\r\n"
    assert read_script(text) == [Line("WALK", (("living_room", "1.417"),)), Line("SLEEP")]


@pytest.mark.parametrize(
    ("text", "message"),
    [("[WLAK] <a> (1)", "did you mean 'WALK'"), ("[SLEEP]\n[GRAB]", "line 2: GRAB takes 1")],
)
def test_a_bad_script_is_named(text, message):
    with pytest.raises(InputError, match=message):
        read_script(text)


def test_lcs_is_over_the_longer_plan_and_for_the_best_reference():
    assert best_lcs(["A", "b", "c"], [["c", "b", "a"], ["a", "x", "c", "y"]]) == 0.5
    assert best_lcs([], [["a"]]) == 0


def test_the_real_executor_decides():
    pytest.importorskip("virtualhome_eval", reason="install it with: pip install --no-deps eai-eval")
    things = [
        ("kitchen", "Rooms", [], []),
        ("character", "Characters", [], []),
        ("fridge", "Appliances", ["CAN_OPEN", "CONTAINERS"], ["CLOSED"]),
        ("milk", "Food", ["GRABBABLE"], []),
    ]
    keys, blank = (
        ("class_name", "category", "properties", "states"),
        {"prefab_name": None, "bounding_box": None},
    )
    nodes = [{"id": n, **dict(zip(keys, thing, strict=True)), **blank} for n, thing in enumerate(things, 1)]
    edges = [
        {"from_id": a, "relation_type": "INSIDE", "to_id": b} for a, b in [(2, 1), (3, 1), (4, 1), (4, 3)]
    ]
    edges += [{"from_id": a, "relation_type": "CLOSE", "to_id": b} for a, b in [(3, 4), (4, 3)]]
    world = VirtualHome({"nodes": nodes, "edges": edges})
    assert not world.can_run(["walk to fridge", "grab milk"]) and not world.can_run(["fly away"])
    assert world.can_run(["walk to fridge", "open fridge", "grab milk"])
    assert "not close" in world.step("open fridge").message
    assert all(world.step(step).ok for step in ["[WALK] <fridge> (1.3)", "open fridge", "grab milk"])
    for look in ("LOOKAT", "LOOKAT_SHORT", "LOOKAT_MEDIUM", "LOOKAT_LONG"):
        assert world.can_run(["find fridge", "turn to fridge", f"[{look}] <fridge> (1)"])
    assert "holds the milk" in world.observe().text
