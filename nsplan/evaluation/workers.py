"""Runs jobs here, in local processes, or on a Dask cluster. Each gives a row, even if it crashes."""

from __future__ import annotations

import json
import os
import pickle
import queue
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

from nsplan.errors import InfrastructureError, InputError, ModelTimeoutError, PlannerError, ReplyCutOffError
from nsplan.evaluation.store import Row, usage_fields
from nsplan.events import Usage
from nsplan.extras import needing
from nsplan.threads import die_with

Job = Callable[[], Row]
# Each job's position and its row, in order of completion.
Finished = Generator[tuple[int, Row], None, None]

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def measure(job: Job) -> Row:
    """A fault that every later case would meet too, such as a refused key, ends the run instead."""
    started = time.monotonic()
    try:
        row = json.loads(json.dumps(job(), default=_plain))
    except (Exception, SystemExit) as error:
        is_lasting = isinstance(error, InfrastructureError)
        if is_lasting and not isinstance(error, PlannerError | ReplyCutOffError | ModelTimeoutError):
            raise
        row = _crash(error)
    return {"seconds": round(time.monotonic() - started, 4), **row}


def _plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _crash(error: BaseException) -> Row:
    spent = usage_fields(usage) if isinstance(usage := getattr(error, "usage", None), Usage) else {}
    return {"success": False, "crash": f"{type(error).__name__}: {error}", **spent}


def in_processes(jobs: Sequence[Job], workers: int) -> Finished:
    """Each process has an executor of its own, so that its death is the crash of its one case."""
    import loky

    limits = dict.fromkeys(_THREAD_LIMITS, str(max(1, loky.cpu_count() // workers)))
    idle, started, has_ended = queue.SimpleQueue[Any](), list[Any](), threading.Event()

    def start() -> None:
        started.append(loky.ProcessPoolExecutor(1, initializer=die_with, initargs=(os.getpid(),), env=limits))
        idle.put(started[-1])

    def run(job: Job) -> Row:
        process = idle.get()
        try:
            return dict(process.submit(measure, job).result())
        except loky.BrokenProcessPool as error:
            process = None
            return _crash(error)
        except pickle.PicklingError as error:
            raise InputError("a task, method or model cannot be sent to a process; pass workers=0") from error
        finally:
            if process or has_ended.is_set():
                idle.put(process)
            else:
                start()

    threads = ThreadPoolExecutor(workers)
    try:
        for _ in range(min(workers, len(jobs))):
            start()
        futures = {threads.submit(run, job): index for index, job in enumerate(jobs)}
        yield from ((futures[future], future.result()) for future in as_completed(futures))
    finally:
        has_ended.set()
        threads.shutdown(wait=False, cancel_futures=True)
        for process in started:
            process.shutdown(kill_workers=True)
        threads.shutdown()


def on_cluster(jobs: Sequence[Job], address: str) -> Finished:
    """Dask runs a lost worker's cases again elsewhere, and gives up on one that keeps killing workers."""
    with needing("cluster", "Running on a cluster"):
        import distributed
    dask: Any = distributed
    try:
        client = dask.Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise InfrastructureError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        futures = {client.submit(measure, job, pure=False): index for index, job in enumerate(jobs)}
        for future in dask.as_completed(futures, loop=client.loop):
            try:
                yield futures[future], future.result()
            except dask.KilledWorker as error:
                yield futures[future], _crash(error)
            future.release()
