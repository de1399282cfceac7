"""nsplan against a simulator and a search that share no code with it. NSPLAN_TASKS=5000 makes a long run."""

import os
import threading
from dataclasses import replace
from random import Random

import pytest

import nsplan
from tests.differential import oracle
from tests.differential.tasks import TRUE, pddl, random_task, text

SEEDS = range(int(os.environ.get("NSPLAN_FIRST_TASK", 0)), int(os.environ.get("NSPLAN_TASKS", 150)))
DEPTH = 3
SECONDS = 2


def posed(seed):
    """Most random goals are out of reach, so most tasks get one that a random walk has brought about."""
    task, random, plan = random_task(seed), Random(seed), []
    start = oracle.trace_of(task, [])
    if random.random() < 0.9:
        task = replace(
            task, rules=tuple(rule for rule in task.rules if oracle.keeps(task, start, rule, False))
        )
    for step in random.choices(oracle.steps_of(task), k=8):
        if oracle.trace_of(
            task, longer := [*plan, (3.01 * len(plan) if task.is_timed else len(plan) + 1, *step)]
        ):
            plan = longer
    end = oracle.trace_of(task, plan)[-1]
    news = [*sorted(end.facts - task.facts), *(("not", fact) for fact in sorted(task.facts - end.facts))]
    news += [
        ("=", term, round(value, 6)) for term, value in end.numbers.items() if value != task.numbers.get(term)
    ][:1]
    if not news or random.random() < 0.15:
        return task
    own = [part for part in task.goal[1:] if oracle.holds(task, end, part)]
    return replace(task, goal=("and", *own, *random.sample(news, min(3, len(news)))))


def check_of(task):
    if task.refusal is None:
        return None
    action, (predicate, *arguments) = task.refusal
    fact = nsplan.Atom(predicate, tuple(arguments))
    return lambda step, state: step.name != action or fact not in state or nsplan.Infeasible(facts=[fact])


def written(task, plan):
    lines = []
    for start, name, arguments in plan:
        duration = task.actions[name].duration
        line = text((name, *arguments)) + (f" [{duration}]" if duration else "")
        lines.append(f"{start:.3f}: {line}" if task.is_timed else line)
    return "\n".join(lines)


def as_tuples(plan):
    starts = (
        [timing.start for timing in plan.timings] if hasattr(plan, "timings") else range(1, len(plan) + 1)
    )
    return [(start, *step) for start, step in zip(starts, plan, strict=True)]


def random_plans(task, random):
    """Each grows by a step that can be carried out, if one is found, so that long plans are judged too."""
    for _ in range(6):
        plan = []
        for _ in range(4):
            for _ in range(3):
                start = (
                    random.choice([0, 0, 1, 1.01, 2, 2.01, 3.02, 3.5, 5]) if task.is_timed else len(plan) + 1
                )
                longer = sorted([*plan, (start, *random.choice(oracle.steps_of(task)))], key=lambda s: s[0])
                yield longer
                if oracle.trace_of(task, longer):
                    plan = longer
                    break


class World:
    """Steps take turns in it, and may slip. `faults` has all that nsplan should not have done."""

    def __init__(self, task, seed):
        self.task, self.random, self.lock = task, Random(seed), threading.Lock()
        self.trace, self.faults = [oracle.State(0, task.facts, task.numbers)], []
        self.literals, self.now = sorted(task.timed_literals), 0
        # A slip costs time, which may break a rule through no fault of nsplan's.
        self.slip = 0 if task.timed_literals or any(times for _, times, _ in task.rules) else 0.2

    def observe(self):
        with self.lock:
            state = self.trace[-1]
            numbers = [text(("=", *item)) for item in state.numbers.items()]
            time = self.now if self.task.is_timed or self.task.counts_steps else None
            return nsplan.Observation([*map(text, state.facts), *numbers], time=time)

    def wait(self, duration):
        self._pass(self.now + duration, TRUE)

    def _pass(self, until, throughout):
        while self.literals and self.literals[0][0] <= until:
            time, change = self.literals.pop(0)
            self._happen(time, TRUE, (change,), throughout if time < until else TRUE)
        self.now = until

    def _happen(self, time, needs, effects, throughout):
        state = oracle.after(self.task, self.trace[-1], [oracle.Point(time, 0, needs, effects)])
        self.trace.append(state or self.trace[-1])
        if not state or not oracle.holds(self.task, state, throughout):
            self.faults.append(f"a condition is false at {time}")
        self.faults += [
            rule for rule in self.task.rules if not oracle.keeps(self.task, self.trace, rule, False)
        ]

    def step(self, step):
        with self.lock:
            if (
                self.task.refusal
                and step.name == self.task.refusal[0]
                and self.task.refusal[1] in self.trace[-1].facts
            ):
                self.faults.append(f"{step} is infeasible")
            if self.random.random() < self.slip:
                return False
            action, before = oracle.ground(self.task, *step), self.trace[-1]
            self.now += self.task.counts_steps
            self._happen(self.now, action.needs, action.effects, action.throughout)
            if action.duration:
                end = self.now + action.duration
                self._pass(end - 1e-9, action.throughout)
                self._happen(end, action.end_needs, oracle.end_effects(self.task, action, before), TRUE)
                self._pass(end, TRUE)
            return True


@pytest.mark.parametrize("seed", SEEDS)
def test_nsplan_agrees_with_the_oracle(seed):
    task = posed(seed)
    problem, feasible, shown = nsplan.parse(*pddl(task)), check_of(task), "\n".join(pddl(task))
    witness = oracle.search(task, DEPTH)
    for plan in [*random_plans(task, Random(seed)), *[witness] * (witness is not None)]:
        verdict = nsplan.validate(problem, written(task, plan))
        assert verdict.valid == oracle.is_valid(task, plan), f"{shown}\n{written(task, plan)}\n{verdict}"

    result = nsplan.solve(problem, feasible=feasible, timeout=SECONDS, race=False)
    if result.solved:
        plan = as_tuples(result.plan)
        assert oracle.is_valid(task, plan) and oracle.is_feasible(task, plan), f"{shown}\n{result}"
        assert nsplan.validate(problem, str(result.plan))
        assert not task.counts_steps or all(start >= n for n, (start, *_) in enumerate(plan, 1))
    elif witness is not None:
        # With time or numbers, the planners are not complete.
        may_miss = bool(task.numbers or task.is_timed or task.counts_steps) or result.status == "timeout"
        assert may_miss and result.status != "unsolvable", f"{shown}\n{written(task, witness)}\n{result}"
    if result.status not in ("solved", "unsolvable") or task.has_flow:
        return

    world = World(task, seed)
    agents = {"agents": "thing"} if seed % 2 else {}
    episode = nsplan.execute(problem, world, feasible=feasible, plan_timeout=SECONDS, **agents)
    assert not world.faults, f"{shown}\n{episode}"
    world.wait(10)  # The goal must outlast the timed literals.
    assert not episode.success or oracle.is_achieved(task, world.trace), f"{shown}\n{episode}"
    if result.solved and not task.is_timed:
        assert episode.success or episode.status == "gave-up", f"{shown}\n{episode}"


def test_the_tasks_are_of_every_kind():
    tasks = [posed(seed) for seed in range(150)]
    witnesses = [oracle.search(task, DEPTH) for task in tasks]
    assert sum(witness is None for witness in witnesses) > 20 and sum(map(bool, witnesses)) > 20
    assert len({kind for task in tasks for kind, _, _ in task.rules}) == 10
    for part in ("numbers", "derived", "timed_literals", "refusal", "is_timed", "counts_steps", "has_flow"):
        assert sum(bool(getattr(task, part)) for task in tasks) > 5
