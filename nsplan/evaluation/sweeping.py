"""A user's own experiment: tasks by methods by models by seeds."""

from __future__ import annotations

import inspect
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from hashlib import file_digest, sha256
from itertools import product
from pathlib import Path
from typing import Any

from nsplan.errors import InputError
from nsplan.evaluation.report import Report
from nsplan.evaluation.runner import Case, run_cases
from nsplan.evaluation.store import Row, usage_fields
from nsplan.events import Usage, metering
from nsplan.execution.record.episode import Episode
from nsplan.files import PathLike
from nsplan.fingerprint import fingerprint
from nsplan.models import Cached, Local, ModelLike, resolve
from nsplan.pddl import Problem
from nsplan.planners import Planner
from nsplan.result import Result
from nsplan.solving import solve

Method = Planner | Callable[..., object]

_RESERVED = {
    "format",
    "nsplan",
    "versions",
    "case",
    "task",
    "method",
    "content",
    "crash",
    "timeout",
    "fingerprint",
}


def sweep(
    tasks: Mapping[str, Any] | Iterable[Any],
    methods: Mapping[str, Method],
    models: Mapping[str, ModelLike] | Iterable[ModelLike] = (None,),
    seeds: Iterable[int] = (0,),
    *,
    timeout: float | None = None,
    out: PathLike | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
) -> Report:
    """Run every method on every task, with every model and seed. With `out`, a second call resumes.

    A method is a planner, or a function of the task and of any of `model`, `seed` and `timeout`. It returns a
    result, an episode, a truth value, or a dict with "success". Cases run in `workers` processes (by default
    one a core, or just one for a local model; with 0, in this one), or on the Dask `cluster` at that address.
    Each row has its model calls and tokens. Rows in `out` that other code or settings made are an error.

    `tasks` and `models` are lists, or mappings that name them. A case is known by the names of its task,
    method and model, its seed, the timeout and, for a problem, its content. A row that was cut short is left
    out with a warning, and its case runs again, as do the cases of a cluster's lost worker. A full disk ends
    the run with an `InputError`, whose `rows` attribute holds every row so far. `progress` shows a bar.
    """
    if not isinstance(methods, Mapping) or not all(
        callable(m) or isinstance(m, Planner) for m in methods.values()
    ):
        raise InputError("methods is a mapping from names to functions or planners")
    if workers is not None and (not isinstance(workers, int) or workers < 0):
        raise InputError(f"workers is a whole number from 0 up, not {workers!r}")
    named_tasks = _named(tasks, "tasks", _task_name)
    named_models = _named(models, "models", lambda model: None if model is None else resolve(model).name)
    if not isinstance(seeds, Iterable):
        raise InputError(f"seeds is a list, such as range({seeds!r})")
    timeout = None if timeout is None else float(timeout)
    contents = {name: _content(task) for name, task in named_tasks.items()}
    resolved = {name: _resolved(model) for name, model in named_models.items()}
    # Only stored rows are ever compared, and a fingerprint of large data takes time.
    mark = fingerprint if out is not None else lambda *_: ""
    task_marks = {name: mark(task, out and _file_digest(task)) for name, task in named_tasks.items()}
    method_marks = {name: mark(method) for name, method in methods.items()}
    model_marks = {name: mark(model) for name, model in resolved.items()}
    cases = [
        Case(
            {"task": task, "method": method, "model": model, "seed": seed, "timeout": timeout}
            | contents[task],
            partial(
                _run,
                methods[method],
                named_tasks[task],
                model=named_models[model],
                seed=seed,
                timeout=timeout,
            ),
            fingerprint=mark(
                task_marks[task],
                method_marks[method],
                None if isinstance(methods[method], Planner) else model_marks[model],
            ),
        )
        for seed, task, method, model in product(map(int, seeds), named_tasks, methods, named_models)
    ]
    if workers is None:
        given = (resolved[name] for name, model in named_models.items() if model is not None)
        # Each process would load gigabytes of weights, and one already uses every core.
        is_local = any(isinstance(m.model if isinstance(m, Cached) else m, Local) for m in given)
        workers = 1 if is_local else os.cpu_count() or 1
    return Report(run_cases(cases, out, workers, cluster, progress))


def _resolved(model: ModelLike) -> object:
    """What a name or None means depends on the environment. A method may also read a name in its own way."""
    with suppress(InputError):
        if model is None or isinstance(model, str):
            return resolve(model)
    return model


def _file_digest(task: Any) -> bytes | None:
    with suppress(OSError, ValueError):
        if isinstance(task, str | os.PathLike) and Path(task).is_file():
            with Path(task).open("rb") as file:
                return file_digest(file, "sha256").digest()
    return None


def _named(things: Any, what: str, name_of: Callable[[Any], str | None]) -> dict[Any, Any]:
    if isinstance(things, Mapping):
        return {str(name): thing for name, thing in things.items()}
    listed = [things] if isinstance(things, str) else list(things)
    names = list(map(name_of, listed))
    for name in (name for name, count in Counter(names).items() if count > 1):
        raise InputError(f"two {what} are called {name!r}; pass a mapping from names to {what}")
    return dict(zip(names, listed, strict=True))


def _content(task: Any) -> Row:
    """Many problems share a name, so a stored row also has to be for the same problem."""
    if not isinstance(problem := getattr(task, "problem", task), Problem):
        return {}
    text = f"{problem.domain}{problem}{getattr(task, 'text', '')}"
    return {"content": sha256(text.encode()).hexdigest()[:12]}


def _task_name(task: Any) -> str:
    if isinstance(task, str | int | float | os.PathLike):
        return str(task)
    if isinstance(name := getattr(getattr(task, "problem", task), "name", None), str):
        return name
    # A position would give stored rows to the wrong task once the list has changed.
    raise InputError(f"a {type(task).__name__} has no name; pass a mapping from names to tasks")


def _run(method: Method, task: Any, **offered: Any) -> Row:
    with metering() as meter:
        outcome = _outcome(method, task, offered)
        row = _measurements(outcome)
    # A method may have had its result made in a thread or a process of its own, which the meter misses.
    usage, own = meter.usage, getattr(outcome, "usage", None)
    usage = own if isinstance(own, Usage) and own.calls > usage.calls else usage
    return row | {name: count for name, count in usage_fields(usage).items() if name not in row}


def _outcome(method: Method, task: Any, offered: dict[str, Any]) -> object:
    if isinstance(method, Planner):
        return solve(getattr(task, "problem", task), method, timeout=offered["timeout"])
    try:
        wanted = set(inspect.signature(method).parameters)
    except ValueError:  # Some built-ins have no signature.
        wanted = set()
    return method(task, **{k: v for k, v in offered.items() if k in wanted and v is not None})


def _measurements(outcome: object) -> Row:
    if isinstance(outcome, Result):
        return {
            "success": outcome.solved,
            "status": outcome.status,
            "steps": outcome.plan and len(outcome.plan),
        }
    if isinstance(outcome, Episode):
        return {"success": outcome.success, "status": outcome.status, "steps": len(outcome.steps)}
    if isinstance(outcome, Mapping) and "success" in outcome:
        for name in _RESERVED.intersection(outcome):
            raise InputError(f"'{name}' is a field of every row; give the measurement another name")
        success = outcome["success"]
        # A text, a tuple or a future would be true whatever it holds.
        if success and not hasattr(success, "__bool__"):
            raise InputError(f"'success' is a truth value, not {success!r:.80}")
        return {**outcome, "success": bool(success)}
    if not hasattr(outcome, "__bool__") or outcome is None:
        raise InputError(
            f"a method returns a result, a truth value or a dict with 'success', not {outcome!r:.80}"
        )
    return {"success": bool(outcome)}
