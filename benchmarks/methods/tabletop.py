"""Pictures, skill code, the monologue and new wordings, under physics and judged by geometry."""

from dataclasses import replace
from functools import cache, partial, wraps
from pathlib import Path

import nsplan
from methods.household import FEEDBACK, SEED, TURNS
from methods.trial import Trial
from nsplan.domains import DomainFolder
from nsplan.evaluation.equivalence import leads_to_a_valid_plan
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.suites import formulate, formulate_tasks
from nsplan.planners.combining.default import default_planner

PICTURES = Path(__file__).with_name("pictures")
TROUBLE = {"noise": 0.005, "drops": 0.1, "interference": 0.05}
TASKS = ("stack all", "all in a bowl", "different corners", "matching bowls", "mismatched bowls")
WORDINGS = {
    "stack all": (
        "I'd like one single column, using every block.",
        "No block left out: heap them into one stack.",
    ),
    "different corners": (
        "Spread the blocks out, one to a corner.",
        "Every corner should get its own block.",
    ),
    "matching bowls": (
        "Colour-code it: each block belongs in the bowl that looks like it.",
        "Pair blocks with same-coloured bowls.",
    ),
    "mismatched bowls": (
        "Get all blocks into bowls, but so that the colours clash.",
        "Every block in some bowl, just not the one of its own colour.",
    ),
    "all in a bowl": ("Sweep the lot into the {bowl}.", "The {bowl} is where all of the blocks go."),
}


def trials(data):
    for seed, task in enumerate(TASKS * 2, SEED):
        name, default = f"tabletop-{task}-{seed}", partial(plan_instead, task, seed)
        yield Trial("picture, tabletop camera", name, partial(look, task, seed))
        yield Trial("skill code", name, partial(code, task, seed, 4, False), default)
        yield Trial("skill code, exceptions", name, partial(code, task, seed, 4, True))
        yield Trial("skill code, exceptions, no repair", name, partial(code, task, seed, 0, True))
        yield Trial("new wordings, quantified goals", name, partial(reword, task, seed))
        for method, feedback in FEEDBACK.items() if seed < SEED + len(TASKS) else ():
            yield Trial(method, name, partial(talk, task, seed, feedback), default)
    for task in formulate_tasks.tasks("vilain", Settings(data=data)) if data else ():
        yield Trial("picture, vilain", task.name, partial(formulate.run_task, task), outside=True)


def start(task, seed, **trouble):
    from nsplan.evaluation.suites.tabletop_tasks import trial

    return trial(task, seed, **trouble)


def outcome(episode, is_done):
    return {"success": is_done(), "status": str(episode.status), "steps": len(episode.steps)}


@cache
def plan_instead(task, seed):
    world, goal, _, is_done = start(task, seed, **TROUBLE)
    with world:
        nsplan.execute(world.problem(goal), world)
        return is_done()


def talk(task, seed, feedback, model):
    world, _, request, is_done = start(task, seed, **TROUBLE)
    with world:
        return outcome(
            nsplan.monologue(request, world, model=model, feedback=feedback, max_steps=TURNS), is_done
        )


def with_interlock(primitives):
    """Picking raises unless `detect` has been called since the last placement. No docstring says so."""
    functions = {function.__name__: function for function in primitives}
    latest = ["place"]

    def guarded(name):
        @wraps(functions[name])
        def call(*args, **kwargs):
            if name == "pick_up" and latest == ["place"]:
                raise RuntimeError("interlock: no block has been detected since the arm last moved one")
            result = functions[name](*args, **kwargs)
            latest[:] = [name]
            return result

        return call

    return functions | {name: guarded(name) for name in ("detect", "pick_up", "place")}


def code(task, seed, repairs, has_interlock, model):
    world, goal, _, is_done = start(task, seed, **TROUBLE)
    with world:
        primitives = with_interlock(world.robot.primitives) if has_interlock else world.robot.primitives
        skills = nsplan.CodedSkills(primitives, world.observe, model=model, repairs=repairs)
        episode = nsplan.execute(
            world.problem(goal), skills, planner=default_planner(race=False), max_steps=TURNS
        )
        return {**outcome(episode, is_done), "errors": sum(bool(error) for _, _, error in skills.attempts)}


def look(task, seed, model):
    """The objects' names are given. Where they are, after some have been moved, is only in the picture."""
    from PIL import Image

    world, goal, request, _ = start(task, seed)
    with world:
        (a, b, c, *_), bowl = world.robot.blocks, list(world.robot.bowls)[seed % 4]
        nsplan.execute(
            world.problem(f"(on {a} {b}) (at {c} {bowl})"), world, planner=default_planner(race=False)
        )
        truth, image = world.problem(goal), PICTURES / f"{seed}.png"
        # A recording is found by the file's exact bytes, which another Pillow would not write.
        if not image.exists():
            Image.fromarray(world.robot.photograph().colour).save(image)
    reading = nsplan.formulate(request, image=image, domain="tabletop", objects=truth.objects, model=model)
    is_right = reading.understood and leads_to_a_valid_plan(reading.problem, truth)
    return {"success": is_right, "understood": reading.understood, "repairs": len(reading.repairs)}


def reword(task, seed, model):
    """Without the phrases and derived predicates that mirror these tasks, the model must write the goal."""
    world, goal, _, is_done = start(task, seed, **TROUBLE)
    domain = world.domain.domain
    basic = {name: parameters for name, parameters in domain.predicates.items() if name not in domain.derived}
    bare = DomainFolder(replace(domain, predicates=basic, strata=()))
    bowl = next((name for name in world.robot.bowls if name in goal), "")
    request = WORDINGS[task][seed % 2].format(bowl=bowl.replace("_", " "))
    with world:
        episode = nsplan.run(request, world, domain=bare, model=model, planner=default_planner(race=False))
        return outcome(episode, is_done)
