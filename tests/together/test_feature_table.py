"""Every pair of features, and all at once, through every entry point that takes them.

A new feature adds its name and its trap to `depot.py`. The scripted model tests control flow only.
"""

import asyncio
import json
import pickle
from itertools import combinations

import pytest

import nsplan
from nsplan.models import Scripted
from nsplan.planners import Share
from tests.together.depot import FEATURES, PHRASES, WAYS, Depot, Task

IN_A_RUN = {"new goal", "resume", "unseen"}
# The features for which an entry point has no argument.
NOT_TAKEN = {
    "solve": {"words", *IN_A_RUN},
    "plan": IN_A_RUN,
    "why_not": IN_A_RUN,
    "execute": set(),
    "execute_async": set(),
    "run": set(),
    "run_async": set(),
    "Conversation": set(),
    "monologue": {"robots", "preference"},
    "learn_domain": {"unseen", "preference", "usage"},
}
# What an entry point refuses, before anything moves, and the words that name it.
REFUSED = {"learn_domain": {"number": "numbers", "duration": "durative", "derived": "derived"}}


def cases():
    for entry, not_taken in NOT_TAKEN.items():
        taken = [feature for feature in FEATURES if feature not in not_taken]
        taken = [feature for feature in taken if feature != "order" or entry == "Conversation"]
        for features in (*combinations(taken, 1), *combinations(taken, 2), taken):
            yield pytest.param(entry, Task(frozenset(features)), id=f"{entry}: {' + '.join(features)}")


def domain_of(task):
    return nsplan.domains.open_domain(nsplan.pddl.parse_domain(task.domain), phrases=PHRASES)


def planning_options(task):
    return {
        "feasible": task.feasible if task.features & {"feasible", "usage"} else None,
        "planner": Share("robot") if "robots" in task else None,
        "timeout": 30,
    }


def planned(task, in_words):
    if not in_words:
        return nsplan.solve(task.problem(), constraints=task.rules(), **planning_options(task))
    request = Task(task.features | {"words"}).request()
    known = {"facts": task.facts, "constraints": task.rules(with_ban=False), "model": Scripted([])}
    return nsplan.plan(request, domain=domain_of(task), **known, **planning_options(task))


def check_usage(task, outcome, other_calls=0):
    """`other_calls` went to a model that reports no tokens."""
    calls, usage = len(task.adviser.calls), outcome.to_dict()["usage"]
    assert bool(calls) == ("usage" in task)
    assert (usage["calls"], usage["unreported_calls"]) == (calls + other_calls, other_calls)
    assert (usage["prompt_tokens"], usage["output_tokens"]) == (7 * calls, 2 * calls)


def check_result(task, result):
    assert result.solved, result
    check_usage(task, result)
    assert Depot(task).follow(result.plan).verdict == "fine"
    if "robots" in task:
        schedule = result.schedule or nsplan.schedule(result.problem, result.plan, "robot")
        assert schedule.makespan < sum(booking.end - booking.start for booking in schedule.bookings)
    stored, page = json.loads(result.to_json()), result._repr_html_()
    again = nsplan.parse(task.domain, stored["problem"])
    assert len(again.constraints) == len(result.problem.constraints)
    assert nsplan.validate(again, stored["timed_plan"] or stored["plan"])
    assert bool(stored["refusals"]) == ("feasible" in task)
    assert all(str(step) in page for step in result.plan) and pickle.loads(pickle.dumps(result)) == result
    if result.formulation and "number" in task:
        assert "(= (battery r1) 1)" in page and "(= (battery r1) 1) " in str(result.formulation)


def check_why_not(task):
    result = planned(task, "words" in task)
    task.adviser.calls.clear()
    detour = nsplan.why_not(result, "(go r1 ward yard)", improve=0)
    if "preference" not in task:  # Or the plan has that step already, and nothing is checked.
        check_usage(task, detour)
    assert nsplan.Step("go", ("r1", "ward", "yard")) in detour.plan
    assert Depot(task).follow(detour.plan).verdict == "fine"
    through_icu = nsplan.why_not(result, "(go r1 dock icu)", improve=0)
    if "rule" in task:
        assert through_icu.status == "unsolvable" and through_icu.rules
    else:
        assert Depot(task).follow(through_icu.plan).verdict == "fine"


def reckless(world):
    """A model that takes the shortest way that it is offered, and prepares only if it must."""

    def distance(room):
        rooms, found = {world.destination}, 0
        while room not in rooms:
            rooms |= {b for a, b in [*WAYS, *map(reversed, WAYS)] if a in rooms}
            found += 1
        return found

    def choose(prompt):
        world.choices += 1
        offered = prompt.rpartition("Skills: ")[2].strip(" .\n").split("; ")
        if f"(at r1 {world.destination})" in world.facts:
            return "done"
        visited = [step.args[2] for step in world.steps[len(world.slipped) + 1 :] if step.name == "go"]
        moves = sorted(
            (skill for skill in offered if skill.startswith("go")),
            key=lambda s: (visited.count(s.split()[-1]), distance(s.split()[-1])),
        )
        chores = [skill for skill in offered if skill.startswith("charge") and world.battery["r1"] < 5]
        is_blocked = not any(skill.endswith("ward") for skill in moves) and any(
            f"(at r1 {room})" in world.facts for room in ("icu", "lift")
        )
        chores += [s for s in offered if s.startswith("unlock") or (s.startswith("fold") and is_blocked)]
        return [*chores, *moves][0]

    return choose


def acted(entry, task, log):
    """The episode, resumed if it was stopped, and its world."""
    world, domain = Depot(task, is_live=True), domain_of(task)
    options = {"stop": world.stop, "log": log, "timeout": 180, "model": Scripted([])}
    if "robots" in task:
        world.expects_company = True
        if "unseen" in task:
            world.company.set()  # One robot looks out alone, so nobody can wait for the other.
        options |= {"agents": "robot", "planner": Share("robot")}
    (file := log.with_name("domain.pddl")).write_text(task.domain)
    log.with_name("phrases.toml").write_text(f'[predicates]\nat = "{PHRASES["at"]}"')
    problem = task.problem(nsplan.pddl.load_domain(file))
    by_words = {"domain": domain, "constraints": task.rules(with_ban="words" not in task), **options}
    talk = world.talk = nsplan.Conversation(world, **by_words)
    calls = {
        "execute": lambda **more: nsplan.execute(problem, world, constraints=task.rules(), **options, **more),
        "execute_async": lambda **more: asyncio.run(
            nsplan.execute_async(problem, world, constraints=task.rules(), **options, **more)
        ),
        "run": lambda **more: nsplan.run(task.request(), world, **by_words, **more),
        "run_async": lambda **more: asyncio.run(nsplan.run_async(task.request(), world, **by_words, **more)),
        "Conversation": lambda **more: talk.resume() if more else talk.say(task.request()),
        "monologue": lambda **more: nsplan.monologue(
            task.request(), world, **by_words | {"model": reckless(world)}, **more
        ),
    }
    episode = calls[entry]()
    if "resume" in task:
        assert episode.status == "stopped" and len(episode.steps) == len(world.steps) <= 3, episode
        world.stop.clear()
        episode = calls[entry](resume=episode)
    return episode, world


def check_episode(task, episode, world, log):
    assert (episode.status, world.verdict) == ("success", "fine"), episode.transcript
    assert sorted(episode.steps) == sorted(world.steps)
    assert world.most_at_once == len(task.robots) or "unseen" in task
    assert [outcome.ok for outcome in episode.outcomes].count(False) == len(task.robots)
    if "number" in task:
        assert episode.values == {f"(battery {robot})": level for robot, level in world.battery.items()}
    assert (episode.elapsed > 0) == ("duration" in task)
    check_usage(task, episode, world.choices)
    loaded, stored = nsplan.Episode.load(log), json.loads(episode.to_json())
    for part in ("status", "steps", "outcomes", "events", "readings", "elapsed", "observed_facts", "usage"):
        assert getattr(loaded, part) == getattr(episode, part)
    assert [row["step"] for row in stored["steps"]] == [str(step) for step in episode.steps]
    assert episode.reason.replace("'", "&#39;") in episode._repr_html_()


def check_learning(task, log):
    if named := [words for feature, words in REFUSED["learn_domain"].items() if feature in task]:
        with pytest.raises(
            nsplan.InputError, match=".*".join(sorted(named, key=["durative", "numbers", "derived"].index))
        ):
            nsplan.learn_domain(domain_of(task), [log])
        return
    episode, _ = acted("run", task, log)
    try:
        learned = nsplan.learn_domain(domain_of(task), [episode, log])
    except nsplan.InputError as error:
        assert "robots" in task and "ran alone" in str(error)
        return
    true = task.problem().domain.actions
    for name, action in learned.domain.actions.items():
        (effect,), (true_effect,) = action.effects, true[name].effects
        assert (set(effect.adds), set(effect.deletes)) == (set(true_effect.adds), set(true_effect.deletes))
        assert set(action.precondition.parts) >= set(true[name].precondition.parts)


@pytest.mark.parametrize(("entry", "task"), list(cases()))
def test_features_work_together(entry, task, tmp_path):
    log = tmp_path / "log.jsonl"
    if entry in ("solve", "plan"):
        check_result(task, planned(task, entry == "plan"))
    elif entry == "why_not":
        check_why_not(task)
    elif entry == "learn_domain":
        check_learning(task, log)
    else:
        check_episode(task, *acted(entry, task, log), log)


@pytest.mark.parametrize("feature", ["rule", "count", "number", "derived", "feasible", "preference"])
def test_the_world_notices_a_feature_that_is_ignored(feature):
    plan = nsplan.solve(Task(frozenset()).problem()).plan
    assert Depot(Task(frozenset())).follow(plan).verdict == "fine"
    assert Depot(Task(frozenset([feature]))).follow(plan).verdict != "fine"
