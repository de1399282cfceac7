"""Scores a folder of models' answers."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from nsplan.errors import InputError
from nsplan.files import PathLike, read_text
from nsplan.worlds.warehouse.scoring import Score, score

_CASE = re.compile(r"(s[1-4])_case(\d{1,9})", re.I)
# In S3 and S4, the cases up to this one tell robotA to start, and the later ones robotB.
_LAST_WITH_A_FIRST = 50


def score_folder(path: PathLike, strict: bool = False) -> dict[tuple[str, str], dict[str, Score]]:
    """The scores by stage and model, and then by case.

    Answers are files such as `s3_case007.json` or `.txt`. Their folder, less any stage, names the model.
    Those in a folder named `gold` are the gold plans; a case that has one and no answer fails.
    """
    files: defaultdict[tuple[str, str], dict[str, Path]] = defaultdict(dict)
    for file in sorted(Path(path).rglob("*"), key=lambda file: (file.suffix.lower() == ".json", file)):
        if (case := _CASE.match(file.name)) and file.suffix.lower() in (".json", ".txt") and file.is_file():
            folders = [
                name for name in file.parent.relative_to(path).parts if name.lower() != case[1].lower()
            ]
            is_gold = any(name.lower() == "gold" for name in folders[-1:])
            model = "gold" if is_gold else "/".join(folders) or Path(path).resolve().name
            files[case[1].upper(), model][case[0].lower()] = file
    scores = {}
    for (stage, model), answers in sorted(files.items()):
        golds = files.get((stage, "gold"), {})
        if model != "gold" and not model.lower().rpartition("/")[2].startswith("prompt"):
            cases = sorted({*answers, *golds})
            scores[stage, model] = {c: _score(stage, c, answers.get(c), golds.get(c), strict) for c in cases}
    if not scores:
        raise InputError(f"{path} holds no answers; expected files such as MODEL/s1_case001.json")
    return scores


def _score(stage: str, case: str, answer: Path | None, gold: Path | None, strict: bool) -> Score:
    try:
        text = read_text(answer, "replace") if answer else ""
    except InputError as error:
        return Score(False, False, str(error))
    first = "robotA" if int(case.partition("case")[2]) <= _LAST_WITH_A_FIRST else "robotB"
    return score(stage, text, strict, gold=gold and read_text(gold), first=first if stage > "S2" else None)
