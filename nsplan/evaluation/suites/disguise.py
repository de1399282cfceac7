"""Renames every identifier of a task and shuffles it, to show that nothing depends on a name or an order."""

from __future__ import annotations

import random
import re
from dataclasses import replace

from nsplan.pddl import And, Problem
from nsplan.pddl.model.formulas import conjuncts


def disguise(problem: Problem, seed: int) -> tuple[str, str]:
    """The domain's and the problem's text."""
    rng, domain = random.Random(seed), problem.domain
    objects, goals = list(problem.objects.items()), list(conjuncts(problem.goal))
    rng.shuffle(objects)
    rng.shuffle(goals)
    lines = str(replace(problem, objects=dict(objects), goal=And(tuple(goals)))).split("\n")
    first = next(index for index, line in enumerate(lines) if line.startswith("  (:init")) + 1
    # The last fact carries the section's closing parenthesis, so it stays in place.
    facts = slice(first, first + max(len(problem.init) - 1, 0))
    lines[facts] = rng.sample(lines[facts], len(lines[facts]))
    declared = [domain.name, *domain.types, *domain.predicates, *domain.functions, *domain.actions]
    names = sorted({*declared, *problem.objects} - {"total-cost", "object", "number", "domain", "problem"})
    numbers = rng.sample(range(16**6), len(names))
    new = {name: f"x{number:06x}" for name, number in zip(names, numbers, strict=True)}

    def renamed(text: str) -> str:
        return re.sub(r"[^\s()]+", lambda word: new.get(word[0], word[0]), text)

    return renamed(str(domain)), renamed("\n".join(lines))
