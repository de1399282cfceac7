"""Scores a folder of models' answers."""

from __future__ import annotations

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from nsplan.errors import InputError
from nsplan.files import PathLike, read_text
from nsplan.worlds.warehouse.scoring import Score, score

logger = logging.getLogger("nsplan")

# By stage and model, and then by case.
_Files = dict[tuple[str, str], dict[str, Path]]

_CASE = re.compile(r"(s[1-4])_case(\d{1,9})", re.I)
# In S3 and S4, the cases up to this one tell robotA to go first, and the later ones robotB.
_LAST_WITH_A_FIRST = 50


def score_folder(
    path: PathLike, strict: bool = True, *, gold: PathLike | None = None
) -> dict[tuple[str, str], dict[str, Score]]:
    """The scores by stage and model, and then by case.

    Answers are files such as `s3_case007.json` or `.txt`. Their folder, less any stage, names the model.
    The gold plans are in the folder `gold`: by default one of that name within `path`, or else beside it or
    its parent. A case that has a gold plan and no answer fails.
    """
    files = _case_files(Path(path))
    golds = _gold_plans(Path(path), files, gold)
    scores = {}
    for (stage, model), answers in sorted(files.items()):
        if model == "gold" or model.lower().rpartition("/")[2].startswith("prompt"):
            continue
        own = {case: file for case, file in golds.items() if case.startswith(stage.lower())}
        if lacking := len(answers.keys() - own.keys()):
            logger.warning(
                "%s, %s: no gold plan was found for %d of %d answers, so their similarity is to nsplan's own "
                "plan. Name the folder with gold=.",
                *(stage, model, lacking, len(answers)),
            )
        cases = sorted({*answers, *own})
        scores[stage, model] = {c: _score(stage, c, answers.get(c), own.get(c), strict) for c in cases}
    if not scores:
        raise InputError(f"{path} holds no answers; expected files such as MODEL/s1_case001.json")
    return scores


def _case_files(path: Path) -> _Files:
    files: _Files = defaultdict(dict)
    for file in sorted(path.rglob("*"), key=lambda file: (file.suffix.lower() == ".json", file)):
        if (case := _CASE.match(file.name)) and file.suffix.lower() in (".json", ".txt") and file.is_file():
            folders = [
                name for name in file.parent.relative_to(path).parts if name.lower() != case[1].lower()
            ]
            is_gold = any(name.lower() == "gold" for name in folders[-1:])
            model = "gold" if is_gold else "/".join(folders) or path.resolve().name
            files[case[1].upper(), model][case[0].lower()] = file
    return files


def _gold_plans(path: Path, files: _Files, named: PathLike | None) -> dict[str, Path]:
    if named is not None:
        if not (plans := _by_case(_case_files(Path(named)).values())):
            raise InputError(f"{named} holds no gold plans; expected files such as s1_case001.json")
        return plans
    plans = _by_case(cases for (_, model), cases in files.items() if model == "gold")
    for parent in path.resolve().parents[:2]:
        plans = plans or _by_case(_case_files(parent / "gold").values())
    return plans


def _by_case(groups: Iterable[dict[str, Path]]) -> dict[str, Path]:
    return {case: file for group in groups for case, file in group.items()}


def _score(stage: str, case: str, answer: Path | None, gold: Path | None, strict: bool) -> Score:
    try:
        text = read_text(answer, "replace") if answer else ""
    except InputError as error:
        return Score(False, False, str(error))
    first = "robotA" if int(case.partition("case")[2]) <= _LAST_WITH_A_FIRST else "robotB"
    return score(stage, text, strict, gold=gold and read_text(gold), first=first if stage > "S2" else None)
