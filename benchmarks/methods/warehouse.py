"""Warehouse plans that the model writes whole, and warehouses from English that no generator wrote."""

import json
import tomllib
from functools import partial
from pathlib import Path

from methods.trial import Trial
from nsplan.evaluation.suites.warehouse import direct_request
from nsplan.worlds import warehouse

SEEDS = (7001, 7002, 7003)
HELD_OUT_SEEDS = (7004, 7005, 7006)


def trials(data):
    texts = tomllib.loads(Path(__file__).with_name("warehouse_texts.toml").read_text("utf-8"))
    for stage in warehouse.STAGES:
        for seed in SEEDS:
            task, name = warehouse.generate(stage, seed), f"{stage}-{seed}"
            yield Trial("warehouse, direct", name, partial(direct, stage, task), partial(default, task))
        for seed in (*SEEDS, *HELD_OUT_SEEDS):
            task, name = warehouse.generate(stage, seed), f"{stage}-{seed}"
            method = "warehouse, from free English" + (", held out" if seed in HELD_OUT_SEEDS else "")
            yield Trial(method, name, partial(read, texts[name], task))


def scored(task, reply):
    """Strictly: the stage's rules count."""
    score = warehouse.score(task.warehouse, reply, strict=True)
    return {"success": score.goal_ok, "reason": score.reason}


def planned(site):
    return json.dumps(warehouse.write_plan(warehouse.solve(site).plan or ()))


def direct(stage, task, model):
    return scored(task, model.complete(direct_request(stage, task.prompt)).text)


def default(task):
    return scored(task, planned(task.warehouse))["success"]


def read(text, task, model):
    site, _, message = warehouse.read_task(text, model=model)
    if site is None:
        return {"success": False, "reason": message}
    return {**scored(task, planned(site)), "same_rules": set(site.rules) == set(task.warehouse.rules)}
