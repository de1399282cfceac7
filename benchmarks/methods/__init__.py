"""The trials of papers.py, and what the papers report. No published figure is the same experiment."""

from methods import contests, household, subgoals, tabletop, warehouse

PUBLISHED = {
    "subgoals + Fast Downward": "100% (GPT-4o)",
    "subgoals + MCTS": "88 to 99% (GPT-4o)",
    "chain of thought": "near 0 on large tasks (GPT-4o)",
    "skill code": "97 to 100%, whole pipeline (GPT-4o)",
    "skill code, exceptions, no repair": "73 to 93%, whole pipeline (GPT-4o)",
    "monologue, objects": "38%, mean of 8 tabletop tasks",
    "monologue, objects + success": "43%",
    "monologue, all feedback": "51%",
    "zero-shot, as published": "79% executable (Codex 12B)",
    "warehouse, direct": "86% in S1 to 55% in S4, rules unchecked (qwen3:8b)",
}


def trials(data=None):
    for module in (subgoals, contests, tabletop, household, warehouse):
        yield from module.trials(data)
