"""The monologue in the kitchen, and zero-shot planning in VirtualHome."""

from functools import cache, partial
from random import Random

import nsplan
from methods.trial import Trial
from nsplan.worlds import Kitchen

FEEDBACK = {
    "monologue, no feedback": (),
    "monologue, objects": ("objects",),
    "monologue, objects + success": ("objects", "success"),
    "monologue, all feedback": ("objects", "success", "progress"),
}
TURNS = 24
SEED = 7001
KITCHEN_TASKS = ("mobile", "drawer", "drawer", "mobile", "drawer")
ZERO_SHOT = {"zero-shot, as published": {"published": True}, "zero-shot, with the world": {"world": True}}


def trials(data):
    for method, feedback in FEEDBACK.items():
        for seed, task in enumerate(KITCHEN_TASKS, SEED):
            run, default = partial(talk, task, seed, feedback), partial(plan_instead, task, seed)
            yield Trial(method, f"kitchen-{task}-{seed}", run, default)
    if data:
        yield from zero_shot_trials(data / "virtualhome")


def kitchen(task, seed):
    return Kitchen(task, seed, slip=0.2, interference=0.1)


def talk(task, seed, feedback, model):
    world = kitchen(task, seed)
    episode = nsplan.monologue(world.request, world, model=model, feedback=feedback, max_steps=TURNS)
    return {"success": world.solved, "status": str(episode.status), "steps": len(episode.steps)}


@cache
def plan_instead(task, seed):
    world = kitchen(task, seed)
    nsplan.execute(world.problem, world)
    return world.solved


def zero_shot_trials(folder):
    """Ten tasks outside the 26 that have scenes, on which the method was developed; all in one scene."""
    from nsplan.evaluation.suites import zero_shot

    names = sorted(
        {example.task for example in zero_shot.lists(folder)[1]} - zero_shot.programs_by_task().keys()
    )
    for method, options in ZERO_SHOT.items():
        for task in Random(SEED).sample(names, 10):
            yield Trial(method, task, partial(zero_shot.run_elsewhere, folder, task, options), outside=True)
