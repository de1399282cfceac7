"""Sample a step, translate it to an action of the list, and repeat."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from random import Random
from typing import Any

import numpy as np

from nsplan.budget import Budget, OutOfTime
from nsplan.errors import InputError, ReplyCutOffError
from nsplan.events import Event, metered
from nsplan.files import PathLike
from nsplan.language.asking import call_all
from nsplan.models import Model, ModelLike, resolve
from nsplan.models.embedding import Embedder, SentenceEmbedder
from nsplan.pddl.model.names import Names
from nsplan.zero_shot.enabling import CanRun, Enabler
from nsplan.zero_shot.lists import Actions, Demonstration, Examples, plain, read_actions, read_examples
from nsplan.zero_shot.result import Choice, StopReason, ZeroShotPlan
from nsplan.zero_shot.sampling import Proposal, next_step, parts, proposal
from nsplan.zero_shot.vectors import embed, embed_list

_PUBLISHED: dict[str, Any] = {"split": False, "persist": False, "relevance": -1, "threshold": 0.8, "shots": 1}
_REPEAT_PENALTY = 0.5
_MATCHES_TRIED = 40
_MATCHES_ENABLED = 3
_SETBACKS = 4
_EASING = 0.1


@dataclass(frozen=True)
class Method:
    """The settings of `zero_shot_plan`. Each technique can be switched off, for ablation.

    For each step the model gives `samples` continuations, drawn with `temperature`, `top_p` and `seed`. An
    action scores its cosine similarity to a sample, plus `beta` times that sample's mean log-probability. The
    action just taken loses 0.5. Without log-probabilities, similarity alone ranks, and a warning says so.
    """

    samples: int = 10
    beta: float = 0.3
    """The weight of a sample's mean log-probability."""
    threshold: float = 0.7
    """The least score of a step; it depends on the embedding model."""
    max_steps: int = 20
    temperature: float = 0.6
    top_p: float = 0.9
    seed: int = 0
    completion: bool = False
    """Have the model continue a text, instead of chatting, as base models need."""
    shots: int = 3
    """How many examples the model is shown."""
    dynamic_example: bool = True
    """Show the examples nearest to the task, instead of the first."""
    translate: bool = True
    """Match samples to actions, instead of taking them as they are."""
    correct: bool = True
    """Show the model the matched action, instead of its own words."""
    split: bool = True
    """Take a compound sample as several steps."""
    persist: bool = True
    """Do not stop before half the example's length, nor repeat a step at once, or a pair of steps. Up to four
    times, a step that fits nothing is left out with a warning; the next try is hotter, and its threshold is
    up to 0.2 lower."""
    relevance: float = 0.3
    """A task that is less similar than this to every action and example is refused."""

    def __post_init__(self) -> None:
        for name, least in (("samples", 1), ("max_steps", 1), ("shots", 0)):
            if not isinstance(value := getattr(self, name), int) or value < least:
                raise InputError(f"{name} is a whole number from {least} up, not {value!r}")
        for name in ("beta", "threshold", "temperature", "top_p", "relevance"):
            if not isinstance(value := getattr(self, name), int | float):
                raise InputError(f"{name} is a number, not {value!r}")


@metered
def zero_shot_plan(
    task: str,
    actions: Actions | None = None,
    examples: Examples | None = None,
    *,
    model: ModelLike | None = None,
    embedder: Embedder | str | None = None,
    world: Any = None,
    check: CanRun | None = None,
    published: bool = False,
    cache: PathLike | None = None,
    timeout: float | None = None,
    **settings: Any,
) -> ZeroShotPlan:
    """Plan a task with the listed actions; by default, those of a small household, with its examples.

    Args:
        task: What should be done.
        actions: A list, or the path of a JSON list or of a file with an action a line. A file's numbers,
            bullets, `#` comments and headings that end in a colon are dropped. So are repeats.
        examples: A mapping from tasks to steps, texts that start with `Task:`, or a file of either.
        model: Proposes the steps.
        embedder: A sentence-transformers name (by default all-MiniLM-L6-v2), or a function from texts
            to rows.
        world: Its `can_run` method is the `check`. `SymbolicWorld` and `VirtualHome` have one.
        check: Says whether a list of steps can run in that order; only such plans are then made. If a good
            match cannot run, up to three enabling steps are sought among the actions on the same object and
            those that come before it in the examples.
        published: Leaves out what nsplan adds to the paper: `split`, `persist` and `relevance`. `threshold`
            is then 0.8, and `shots` 1.
        cache: The folder that keeps the embeddings of a long list.
        timeout: Seconds for planning.
        **settings: The fields of `Method`.
    """
    if not isinstance(task, str) or not task.strip():
        raise InputError("the task is a text that says what should be done")
    if world is not None and not callable(check := getattr(world, "can_run", None)):
        raise InputError("the world needs can_run(steps), to try steps without acting; or pass check=")
    for name in settings.keys() - Method.__annotations__.keys():
        raise InputError(Names("setting", Method.__annotations__).unknown(name))
    if check and not settings.get("translate", True):
        raise InputError("a world or a check needs translate=True: raw samples are not actions")
    method = Method(**(_PUBLISHED if published else {}) | settings)
    if not callable(embedder):
        embedder = SentenceEmbedder(embedder) if embedder else SentenceEmbedder()
    demonstrations = read_examples(() if examples is None and actions is not None else examples)
    lists = read_actions(actions), demonstrations
    return _Planner(" ".join(task.split()), *lists, resolve(model), embedder, check, method, cache).run(
        timeout
    )


class _Planner:
    def __init__(
        self,
        task: str,
        actions: list[str],
        demonstrations: list[Demonstration],
        model: Model,
        embedder: Embedder,
        check: CanRun | None,
        method: Method,
        cache: PathLike | None,
    ) -> None:
        self.task, self.actions, self.demonstrations = task, actions, demonstrations
        self.model, self.embedder, self.check, self.method = model, embedder, check, method
        self.choices: list[Choice] = []
        self.warnings: dict[str, None] = {}
        self._plain = [plain(action) for action in actions]
        self._verbs = {action.partition(" ")[0] for action in self._plain}
        self._vectors = embed_list(embedder, self._plain, cache)
        self._enabler = Enabler(actions, demonstrations, check) if check else None
        self._random, self._budget = Random(method.seed), Budget()
        # The plan as the model sees it, which may hold steps that were left out.
        self._told: list[str] = []
        self._matching = self._latitude = 0.0

    @property
    def _steps(self) -> list[str]:
        return [choice.action for choice in self.choices]

    def run(self, timeout: float | None) -> ZeroShotPlan:
        self._budget = Budget(timeout)
        shown, relevance = self._examples()
        try:
            with self._budget.journal.stage("plan"):
                status = self._plan(shown) if relevance >= self.method.relevance else "no-fit"
        except OutOfTime:
            status = "timeout"
        if status == "no-fit" or (not self.choices and status != "timeout"):
            status = "no-fit"
            self.warnings[f"none of the {len(self.actions)} actions fits this task"] = None
        events = *self._budget.journal.events, Event("match", "", self._matching)
        names = tuple(demonstration.task for demonstration in shown)
        return ZeroShotPlan(self.task, status, tuple(self.choices), names, tuple(self.warnings), events)

    def _examples(self) -> tuple[list[Demonstration], float]:
        """The examples to show, the nearest last; and how near the task is to any example or action."""
        names = list(dict.fromkeys(demonstration.task for demonstration in self.demonstrations))
        vectors = embed(self.embedder, [plain(self.task), *map(plain, names)])
        nearness = dict(zip(names, vectors[1:] @ vectors[0], strict=True))
        ranked = self.demonstrations
        if self.method.dynamic_example:
            ranked = sorted(ranked, key=lambda demonstration: -nearness[demonstration.task])
        relevance = max([(self._vectors @ vectors[0]).max(), *nearness.values()])
        return ranked[: self.method.shots][::-1], float(relevance)

    def _plan(self, shown: list[Demonstration]) -> StopReason:
        method, setbacks = self.method, 0
        shortest = max(1, min((len(example.steps) for example in shown), default=0) // 2)
        while len(self.choices) < method.max_steps:
            proposals = self._sample(shown)
            said = [found for found in proposals if found.text]
            is_early = method.persist and len(self.choices) < shortest and setbacks < _SETBACKS
            if 2 * len(said) < len(proposals) and not is_early:
                return "done"
            if not (said and self._extend(said)):
                setbacks += 1
                if not method.persist or setbacks > _SETBACKS:
                    return "no-match"
                self._set_back(said)
        del self.choices[method.max_steps :]
        return "step-limit"

    def _set_back(self, said: list[Proposal]) -> None:
        """Nothing could be taken, so the next try samples more freely and accepts a looser match."""
        self._latitude = min(self._latitude + _EASING, 2 * _EASING)
        for text, _ in said[:1]:
            self.warnings[f'left out "{text}": it is no new step that can run'] = None
            # Told that a step is taken, the model moves on. Words from outside the list would lead it astray.
            self._told += [text] * (plain(text) in self._plain)

    def _sample(self, shown: list[Demonstration]) -> list[Proposal]:
        """The likeliest first."""
        method, request = self.method, next_step(shown, self.task, self._told, self.method.completion)
        temperature = method.temperature + 2 * self._latitude
        request = replace(request, samples=method.samples, temperature=temperature, top_p=method.top_p)
        reply = call_all(self.model, [replace(request, seed=self._random.randrange(2**31))], self._budget)[0]
        # A sample that ran out before its answer began does not say that the plan is done.
        proposals = [proposal(sample) for sample in reply.samples if sample.text or not sample.cut_off]
        if not proposals:
            raise ReplyCutOffError(
                f"{self.model.name} spent its tokens on thinking, and named no step. "
                "Switch its thinking off at the server, or use another model."
            )
        if any(found.text and found.logprob is None for found in proposals):
            self.warnings["the model gives no log-probabilities, so steps are ranked by similarity alone"] = (
                None
            )
        return sorted(proposals, key=lambda found: -(found.logprob or 0))

    def _extend(self, said: list[Proposal]) -> bool:
        """Add the best step, with the rest of its sample if that is compound; say whether there was one."""
        if not self.method.translate:
            self._add(Choice(said[0].text, said[0].text, None, said[0].logprob, said[0].logprob or 0))
            return True
        pieces = {found.text: self._parts(found.text) for found in said}
        if not (
            choice := self._take([(pieces[found.text][0], found) for found in dict.fromkeys(said)], "sample")
        ):
            return False
        for piece in pieces[choice.sample][1:]:
            if not self._take([(piece, Proposal(choice.sample, choice.logprob))], "split"):
                self.warnings[f'left out "{piece}" and the rest of "{choice.sample}"'] = None
                break
        return True

    def _parts(self, text: str) -> list[str]:
        found = parts(text, self._verbs) if self.method.split else []
        return found if len(found) > 1 and plain(text) not in self._plain else [plain(text)]

    def _take(self, options: list[tuple[str, Proposal]], origin: Any) -> Choice | None:
        for rank, choice in enumerate(islice(self._matches(options), _MATCHES_TRIED)):
            before: Sequence[str] | None = ()
            if self.check and not self.check([*self._steps, choice.action]):
                enabler = self._enabler if rank < _MATCHES_ENABLED else None
                before = enabler.steps_before(self._steps, choice.action, self._budget) if enabler else None
            if before is not None:
                for step in before:
                    self._add(Choice(step, origin="enabling"))
                self._add(replace(choice, origin=origin))
                return choice
        return None

    def _matches(self, options: list[tuple[str, Proposal]]) -> Iterator[Choice]:
        """The actions that score above the threshold, the best first."""
        started, steps = time.perf_counter(), self._steps
        similarities = embed(self.embedder, [text for text, _ in options]) @ self._vectors.T
        scores = similarities + self.method.beta * np.array(
            [[p.logprob or 0] for _, p in options], np.float32
        )
        best = scores.max(axis=0)
        if steps:
            best[self.actions.index(steps[-1])] -= _REPEAT_PENALTY
        passing = np.flatnonzero(best >= self.method.threshold - self._latitude)
        self._matching += time.perf_counter() - started
        for index in passing[np.argsort(-best[passing], kind="stable")]:
            action, row = self.actions[index], scores[:, index].argmax()
            is_loop = bool(steps) and (action == steps[-1] or (steps[-1], action) in pairwise(steps))
            if not (self.method.persist and is_loop):
                text, logprob = options[row][1]
                yield Choice(action, text, float(similarities[row, index]), logprob, float(best[index]))

    def _add(self, choice: Choice) -> None:
        self.choices.append(choice)
        self._latitude = 0.0
        if self.method.correct or choice.origin != "split":
            self._told.append(choice.action if self.method.correct else choice.sample or choice.action)
