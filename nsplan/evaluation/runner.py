"""Runs cases, keeping a row for each as it ends."""

from __future__ import annotations

import logging
import platform
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import distributions

from tqdm import tqdm

import nsplan
from nsplan.errors import InputError
from nsplan.evaluation.revision import current_commit
from nsplan.evaluation.store import FORMAT, Row, appending
from nsplan.evaluation.workers import Finished, Job, in_processes, measure, on_cluster
from nsplan.files import PathLike, WriteError

logger = logging.getLogger("nsplan")

_PACKAGES = ("up-fast-downward", "kairos-planner", "torch", "transformers", "pybullet")


@dataclass(frozen=True)
class Case:
    """`key` names the case, and `run` gives its measurements, `success` among them.

    When cases run one by one, `skip` sees the rows before this one's, and may leave it out.
    `fingerprint` stands for the code and settings behind the names in `key`.
    """

    key: Row
    run: Job
    skip: Callable[[list[Row]], bool] | None = None
    fingerprint: str = ""

    @property
    def name(self) -> str:
        return "|".join(str(value).replace("|", "||") for value in self.key.values())


def run_cases(
    cases: Sequence[Case], out: PathLike | None, workers: int, cluster: str | None, progress: bool
) -> list[Row]:
    """The rows of these cases. Those already in `out` are not run again. With no workers, cases run here."""
    if len({case.name for case in cases}) < len(cases):
        raise InputError("two cases have the same task, method, model and seed; give them different names")
    found = ((name, package.version) for name in _PACKAGES for package in distributions(name=name))
    versions = {
        "nsplan": nsplan.__version__,
        "versions": {"python": platform.python_version(), **dict(found)},
    }
    commit = current_commit()
    with appending(out) as (stored, append):
        rows = {row["case"]: row for row in stored}
        _check_origins([(case, rows[case.name]) for case in cases if case.name in rows], out)
        waiting = [case for case in cases if case.name not in rows]

        def so_far(end: Case | None = None) -> list[Row]:
            earlier = cases[: cases.index(end)] if end else cases
            return [rows[case.name] for case in earlier if case.name in rows]

        def here() -> Finished:
            for index, case in enumerate(waiting):
                if not (case.skip and case.skip(so_far(case))):
                    yield index, measure(case.run)

        jobs = [case.run for case in waiting]
        finished = (
            on_cluster(jobs, cluster) if cluster else in_processes(jobs, workers) if workers else here()
        )
        with closing(finished):
            for index, measured in tqdm(finished, total=len(jobs), unit="case", disable=not progress):
                case = waiting[index]
                own = {"format": FORMAT, **versions, "case": case.name, **case.key}
                own["fingerprint"] = case.fingerprint
                rows[case.name] = own | {"commit": commit} | measured | own
                try:
                    append(rows[case.name])
                except WriteError as error:
                    vars(error)["rows"] = so_far()
                    error.add_note("The rows so far are this exception's `rows`. A second run resumes.")
                    raise
        return so_far()


def _check_origins(stored: Sequence[tuple[Case, Row]], out: PathLike | None) -> None:
    """Refuse rather than run again: the file would then count two methods as one."""
    checkable = [(case, row) for case, row in stored if row["format"] > 1]
    if changed := [case for case, row in checkable if row.get("fingerprint") != case.fingerprint]:
        names = ", ".join(f"{k} {v!r}" for k in ("task", "method", "model") if (v := changed[0].key.get(k)))
        raise InputError(
            f"{out} has rows from other code, other settings or another server for {len(changed)} of these "
            f"cases, such as {names}; use another file, or give what you changed a new name"
        )
    if unknown := len(stored) - len(checkable):
        logger.warning("%s: %d rows of format 1 are kept, and do not say what code made them", out, unknown)
