import json
import re
from dataclasses import replace
from random import Random

import pytest
from PIL import Image

import nsplan
from nsplan.errors import InputError
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.suites import run_suite
from nsplan.models import Scripted
from nsplan.pddl import Step
from nsplan.planners import Search, Share
from nsplan.worlds import SymbolicWorld, warehouse
from nsplan.worlds.warehouse import STAGES, load, score, solve, write_plan
from nsplan.worlds.warehouse.dispatching import first_come_first_served

SMALL = """\
robots: [ann, bob]
reach: {a: west, mid: centre, b: east}
shared: [mid]
routes:
  crate: {slots: [a, mid, b], robots: [ann, bob]}
"""


def steps(stage, form="keys"):
    return write_plan(solve(stage).plan, form)["steps"]


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("form", ["keys", "arg"])
def test_our_plan_passes_strictly_in_both_forms_amid_prose(stage, form):
    plan = json.dumps({"steps": steps(stage, form)}, indent=1)
    reply = (
        f'<think>{{"steps": []}}</think>Like [this] {{one}}, "quoted":\n```json\n{plan}\n```\nDone :-] [1]'
    )
    assert score(stage.lower(), reply, strict=True).goal_ok


@pytest.mark.parametrize("stage", STAGES)
def test_one_robot_going_straight_to_the_bins_passes_only_by_default(stage):
    site, plan = load(stage), []
    for route in site.routes.values():
        for slot, action in [(route.slots[0], "arm.pick"), (route.slots[-1], "arm.place")]:
            moves = [("base.goto", site.reach[slot]), (action, slot)]
            plan += [{"agent": "robotA", "action": name, "arg": arg} for name, arg in moves]
    assert score(stage, plan, strict=False).goal_ok
    assert not score(stage, plan).goal_ok


def by_agent(plan, *agents):
    return [step for agent in agents for step in plan if step["agent"] == agent]


def swapped_deliverers(plan):
    other = {"robotC": "robotD", "robotD": "robotC"}
    return [{**step, "agent": other.get(step["agent"], step["agent"])} for step in plan]


def late_pick(plan):
    first, rest = by_agent(plan, "robotB")[:1], by_agent(plan, "robotB")[1:]
    return [*first, *by_agent(plan, "robotA"), *rest]


@pytest.mark.parametrize(
    ("stage", "edit", "reason"),
    [
        ("S2", lambda plan: by_agent(plan, "robotB", "robotA"), "one after another"),
        ("S3", lambda plan: [s for s in plan if s["action"] != "wait_until_free"], "without waiting"),
        ("S3", lambda plan: by_agent(plan, "robotA", "robotB"), "interleave"),
        ("S3", late_pick, "before bluebox is picked"),
        (
            "S3",
            lambda plan: [{k: v for k, v in plan[0].items() if k != "agent"}, *plan[1:]],
            "name its agent",
        ),
        ("S4", lambda plan: by_agent(plan, "robotA", "robotC", "robotB", "robotD"), "interleave"),
        ("S4", swapped_deliverers, "for robotC to do"),
    ],
)
def test_each_rule_is_enforced_only_when_strict(stage, edit, reason):
    plan = edit(steps(stage))
    assert score(stage, plan, strict=False).goal_ok
    assert reason in (strict := score(stage, plan)).reason and not strict.goal_ok


def test_the_named_robot_goes_first():
    assert "robotB is to go first" in score("S3", steps("S3"), True, first="robotB").reason
    assert score("S3", solve(replace(load("S3"), first="robotB")).plan, True, first="robotB")


def test_in_s3_the_first_robot_is_the_first_in_the_inspection_slot():
    plan = steps("S3")
    early = by_agent(plan, "robotB")[0]
    plan = [early, *(step for step in plan if step is not early)]
    assert score("S3", plan, True, first="robotA")
    assert "robotA uses Inspection.slot first" in score("S3", plan, True, first="robotB").reason
    assert "robotB starts" in score(replace(load("S3"), first="robotA"), plan, True).reason


def test_a_free_slot_goes_to_the_robot_that_arrives_first():
    reach = {slot: f"{slot}-dock" for slot in ("a", "b", "wash", "dry", "x", "y")}
    routes = {"cup": (("a", "wash", "dry", "x"), ("r",)), "pan": (("b", "dry", "y"), ("s",))}
    timing = solve(warehouse.Warehouse(("r", "s"), reach, routes, shared=("wash", "dry"))).schedule
    assert all(line[-1].end == len(line) for line in timing.timelines.values())


@pytest.mark.parametrize("seed", range(30))
def test_serving_whoever_comes_first_never_deadlocks(seed):
    random, robots, stops = Random(seed), ("r", "s", "t"), ["m", "n", "o"]
    routes = {
        f"box{n}": (
            (f"from{n}", *random.sample(stops, 2), f"to{n}"),
            random.sample(robots, random.randrange(3)),
        )
        for n in range(4)
    }
    reach = {slot: f"{slot}-dock" for slots, _ in routes.values() for slot in slots}
    site = warehouse.Warehouse(robots, reach, routes, shared=[stop for stop in stops if stop in reach])
    plan = solve(site).result.plan
    order = first_come_first_served(site, plan)
    assert sorted(order) == sorted(plan) and nsplan.validate(site.problem, order)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        None,
        7,
        '{"steps": [{"action": "base.goto"',
        "[" * 100_000,
        {"steps": "all"},
        {"steps": ["base.goto"]},
        {"steps": [{"action": ["base.goto"]}]},
        {"steps": [{"action": "base.goto", "target": "redbin.dock"}]},
        {"steps": [{"action": "base.goto", "target": "no-dock"}]},
        {"steps": [{"action": "base.goto", "target": "RedBin.dock", "note": "x"}]},
        {"steps": [{"action": "base.goto", "target": "RedBin.dock", "agent": "robotA"}]},
        {"steps": [{"action": "wait_until_free", "target": "RedBin.slot"}]},
        {"steps": [{"action": "arm.pick", "arg": "RedBin.slot"}]},
        {"steps": [{1: object()}]},
    ],
    ids=lambda reply: repr(reply)[:30],
)
def test_a_malformed_answer_fails_with_a_reason(reply):
    verdict = score("S1", reply)
    assert (verdict.logic_ok, verdict.goal_ok) == (False, False) and verdict.reason


@pytest.mark.parametrize("wrapper", [r"\boxed{J}", "[Answer: J]", 'The 6" box: J', '"J"', '{"plan": J}'])
def test_a_plan_is_found_inside_a_wrapper(wrapper):
    assert score("S1", wrapper.replace("J", json.dumps({"steps": steps("S1")})))


def test_taking_turns_binds_the_plan_and_the_schedule():
    routes = {"x": (("a", "b"), ()), "y": (("b", "a"), ())}
    site = warehouse.Warehouse(("r", "s"), {slot: f"{slot}d" for slot in "abc"}, routes, rules=("in-turn",))
    for task in (
        site,
        replace(site, routes={"x": (("a", "c"), ("s",)), "y": (("b", "a"), ("s",))}),
        load("S2"),
    ):
        solution = solve(task)
        assert not solution.solved or (
            score(task, solution.plan, True) and score(task, solution.schedule.plan, True)
        )
        assert solution.solved or task is site


def test_english_keeps_rules_and_round_trips():
    site = warehouse.Warehouse(
        ("r1",), {"a_slot": "x_dock", "b_slot": "y_dock"}, {"box1": (("a_slot", "b_slot", "a_slot"), ())}
    )
    for task in (site, load("S3")):
        read = warehouse.read_task(warehouse.describe(task), model=Scripted([])).warehouse
        assert (read.routes, read.rules) == (task.routes, task.rules)


def test_metrics_keep_every_case_in_the_denominator():
    plan = steps("S2")
    scores = [score("S2", reply) for reply in (plan, plan[:2], {"steps": []}, "no idea")]
    assert [verdict.ps_cosine for verdict in scores] == [1, 0.5, 0, 0]
    found = warehouse.metrics(scores)
    assert (found["TSR"], found["LVR"]) == (0.25, 0.75)


def test_the_recorded_verdicts_are_matched(data_folder):
    report, _ = run_suite("warehouse", Settings(["recorded"], data=data_folder), None)
    assert sum(row["success"] for row in report.rows) == 633


def test_a_folder_of_outputs(tmp_path):
    gold = json.dumps({"steps": steps("S3")})
    files = {"gold/s3_case001.json": gold, "gold/s3_case002.json": gold, "gold/s3_case051.json": gold}
    files |= {
        "out/tiny/S3_case001.json": gold,
        "out/tiny/s3_case051.txt": gold,
        "prompts/s3_case001.txt": "Go",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (key, scores), *others = warehouse.score_folder(tmp_path).items()
    assert (key, others, [verdict.goal_ok for verdict in scores.values()]) == (
        ("S3", "out/tiny"),
        [],
        [1, 0, 0],
    )


def test_gold_plans_beside_the_answers_are_used_and_their_lack_is_told(tmp_path, caplog):
    plan = json.dumps({"steps": steps("S1")[:2]})
    for name in ("set/gold", "set/answers/tiny", "far/away/tiny"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "s1_case001.json").write_text(plan)

    def similarity(folder, **options):
        return warehouse.score_folder(tmp_path / folder, **options)["S1", "tiny"]["s1_case001"].ps_published

    assert similarity("set/answers") == similarity("set/answers/tiny") == 1
    assert similarity("far/away", gold=tmp_path / "set/gold") == 1 and not caplog.text
    assert similarity("far/away") < 1 and "no gold plan was found for 1 of 1" in caplog.text
    with pytest.raises(InputError, match="holds no gold plans"):
        similarity("far/away", gold=tmp_path / "absent")


@pytest.mark.parametrize("stage", STAGES)
def test_generated_tasks_differ_and_their_english_gives_a_strictly_right_plan(stage):
    tasks = [warehouse.generate(stage, seed) for seed in range(8)]
    assert len({task.warehouse for task in tasks}) == 8 and tasks[0] == warehouse.generate(stage, 0)
    silent = Scripted([])
    for task in tasks:
        site = warehouse.read_task(task.prompt, model=silent).warehouse
        assert score(task.warehouse, solve(site).plan, strict=True)


def test_a_large_warehouse_shares_the_work():
    site = warehouse.generate_large(robots=10, boxes=60, shared=4)
    solution = solve(site)
    assert score(site, solution.plan, strict=True)
    assert solution.schedule.makespan <= len(solution.result.plan) / 5
    assert {len(timeline) for timeline in solution.schedule.timelines.values()} == {48}


def test_a_box_waits_for_the_one_in_its_way():
    reach = dict.fromkeys("abc", "dock")
    site = warehouse.Warehouse(("r",), reach, {"x": (("a", "b"), ()), "y": (("b", "c"), ())})
    assert [step.args[1] for step in solve(site).plan if step.name == "pick"] == ["y", "x"]


def test_the_others_take_over_from_a_robot_that_breaks_down():
    site = warehouse.generate_large(robots=3, boxes=6, shared=1)
    delivered = []

    def is_broken(step):
        if step.args[0] == "robot1" and delivered:
            return True
        delivered.extend(
            [step] * (step.args[0] == "robot1" and step.name == "place" and "Bin" in step.args[2])
        )
        return False

    world = SymbolicWorld(site.problem, broken=is_broken)
    episode = nsplan.execute(site.problem, world, planner=Share("robot"))
    assert episode.success and world.solved and delivered
    assert "ban" in {event.stage for event in episode.events}


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "\ufeff# My site\r\n---\r\n" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("robots: [ann, bob]\n", "ROBOTS: ann, bob\n").replace(" [mid]", "\xa0MID"),
        lambda _: json.dumps(__import__("yaml").safe_load(SMALL), indent="\t"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, edit):
    (tmp_path / "clean.yaml").write_text(SMALL)
    (tmp_path / "saved.yaml").write_bytes(edit(SMALL).encode())
    assert load(tmp_path / "saved.yaml") == load(tmp_path / "clean.yaml")
    assert Step("wait_until_free", ("ann", "mid")) in solve(tmp_path / "saved.yaml").plan


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found 0 documents"),
        (SMALL.replace("shared", "shard"), "did you mean 'shared'"),
        (SMALL.replace("[a, mid, b]", "[a, mud, b]"), "unknown slot 'mud'"),
        (SMALL.replace("shared: [mid]", ""), "no shared slot"),
        (SMALL.replace("west", "a) (b"), "not a name"),
        (SMALL.replace("crate", "ann"), "used twice"),
        (SMALL + "  crate: [b, a]", "repeated"),
        (SMALL + "  keg: [a, mid]", "2 boxes start in a"),
        (SMALL + "format: 2", "reads format 1"),
        (SMALL + "docks: &x [*x]", "aliases"),
        ("[" * 5000, "nesting"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "site.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "site.yaml")


def test_the_warehouse_is_drawn(tmp_path):
    frames = warehouse.draw("S1", solve("S1").schedule, tmp_path / "s1.gif")
    assert (frames[0].caption, frames[-1].caption) == ("0: start", "7: robot place")
    with Image.open(tmp_path / "s1.gif") as film:
        assert film.n_frames > 20


@pytest.mark.parametrize("stage", STAGES)
def test_a_search_within_the_constraints_passes_strictly(stage):
    site, plan = load(stage), []
    for step in nsplan.solve(warehouse.constrained(stage), Search()).plan:
        if step.name == "place" and step.args[2] in site.shared:
            plan.append(Step("wait_until_free", (step.args[0], step.args[2])))
        plan.append(step)
    assert score(stage, write_plan(plan), strict=True).goal_ok
    assert nsplan.validate(warehouse.constrained(stage), solve(stage).plan)


def test_a_plan_is_searched_for_where_sharing_breaks_a_rule():
    routes = {"cup": (("a", "x"),), "pan": (("b", "y"),)}
    site = warehouse.Warehouse(("r",), {slot: f"{slot}d" for slot in "abxy"}, routes, rules=("picks-first",))
    solution = solve(site)
    assert score(site, write_plan(solution.plan), strict=True).goal_ok
    assert "fallback" in {event.stage for event in solution.result.events}


def test_a_wait_rule_with_no_shared_slot_is_refused():
    text = warehouse.describe("S1") + " Always pause before setting a box down."
    last = len(re.findall(r"\.(?:\s|$)", text))
    model = Scripted([json.dumps({"rules": ["wait"], "besides": {str(last): ""}})])
    site, _, message = warehouse.read_task(text, model=model)
    assert site is None and "no slot was understood to be shared" in message
