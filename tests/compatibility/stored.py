"""Has a release write one small file of each stored format: `python stored.py FOLDER`.

People write domain folders and warehouse files, so those two are inputs; `opened.json` is what the release
read in them.
"""

import json
import sys
from pathlib import Path

import nsplan
from nsplan.domains import open_domain
from nsplan.evaluation import sweep
from nsplan.models import Cached, Message, Request, Sample, Scripted, Token
from nsplan.planners import Search
from nsplan.worlds import SymbolicWorld, warehouse

REQUEST = Request(
    (Message("system", "Be brief."), Message("user", "Où est le colis?", (b"a picture",))),
    samples=2,
    temperature=1,
    top_p=0.9,
    max_tokens=8,
    stop=("\n",),
    seed=3,
    logprobs=True,
    schema={"type": "string"},
    allow_cut_off=True,
)
SAMPLES = (Sample("à quai", (Token("à", -0.5), Token(" quai", -0.25))), Sample("dans le", cut_off=True))
DRAFT = """(define (problem second) (:domain post) (:objects van1 - van box2 - box depot home - place)
  (:init (parked van1 home) (at box2 home)) (:goal (at box2 depot)))"""
# Only a list this long has its embeddings kept.
ACTIONS = [f"press {first}{second}" for first in "abcdefgh" for second in "stuvwxyz"]


class Letters:
    """An embedder that counts letters, and keeps what it was asked."""

    name = "letters"

    def __init__(self):
        self.texts = []

    def __call__(self, texts):
        self.texts += texts
        return [[text.count(letter) for letter in "abcdefghstuvwxyz"] for text in texts]


def example(folder):
    return open_domain(folder / "post").examples[0]


def opened(folder):
    """Everything in the domain folder and the warehouse file, as plain data."""
    post, site = open_domain(folder / "post"), warehouse.load(folder / "warehouse.yaml")
    examples = [
        {
            "text": shown.text,
            "objects": dict(shown.problem.objects),
            "init": sorted(map(str, shown.problem.init)),
            "goal": str(shown.problem.goal),
            "subgoals": list(map(str, shown.subgoals)),
            "plan": list(map(str, shown.plan)),
        }
        for shown in post.examples
    ]
    phrases = {"predicates": post.predicate_phrases, "actions": post.action_phrases}
    fields = ("robots", "reach", "routes", "docks", "shared", "rules", "first")
    content = {"post": {**phrases, "examples": examples}, "warehouse": {f: getattr(site, f) for f in fields}}
    return json.loads(json.dumps(content, default=dict))


def zero_shot(cache, embedder):
    return nsplan.zero_shot_plan(
        "Ring the bell",
        ACTIONS,
        ["Task: Call the lift\nStep 1: press as"],
        model=Scripted(["press cv", ""]),
        embedder=embedder,
        cache=cache,
        published=True,
        samples=1,
    )


def results(folder, scratch, log=None):
    """One of each thing that has `to_json`."""
    task, words = example(folder), "box2 is at home. van1 is parked at home. box2 should be at depot."
    result = nsplan.plan(words, domain=folder / "post", model=Scripted([DRAFT]), planner=Search())
    world = SymbolicWorld(task.problem, seed=1, slip=0.3)
    return {
        "result": result,
        "formulation": result.formulation,
        "episode": nsplan.execute(task.problem, world, task.plan, planner=Search(), log=log),
        "zero-shot-plan": zero_shot(scratch, Letters()),
        "schedule": nsplan.schedule(task.problem, task.plan, "van"),
        "solution": warehouse.solve(folder / "warehouse.yaml"),
    }


def run_sweep(folder, out, method):
    return sweep({"first": example(folder), "second": 2}, {"mine": method}, out=out, workers=0)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "opened.json").write_text(json.dumps(opened(folder), indent=1) + "\n", encoding="utf-8")
    Cached(Scripted(SAMPLES), folder / "cache").complete(REQUEST)
    (folder / "cache" / ".lock").unlink(missing_ok=True)
    for name, result in results(folder, folder / "embeddings", folder / "episode.jsonl").items():
        (folder / f"{name}.json").write_text(result.to_json() + "\n", encoding="utf-8")
    run_sweep(folder, folder / "rows.jsonl", lambda task: {"success": task != 2, "note": "café"})
