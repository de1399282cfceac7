from dataclasses import replace
from pathlib import Path

import pytest

from nsplan.budget import Budget
from nsplan.domains import open_domain, with_phrases
from nsplan.errors import InputError
from nsplan.language.exact.reader import read_exactly
from nsplan.pipeline import make_formulator

LAB = open_domain(Path(__file__).parents[2] / "examples" / "lab")


def read(request, folder=LAB):
    known = {"facts": ["(fresh biopsy)", "(fresh swab)"]}
    return read_exactly(make_formulator(request, None, folder, None, Budget(), known).task)


@pytest.mark.parametrize(("words", "time"), [("ten minutes", 10), ("45 minutes", 45), ("one minute", 1)])
def test_a_deadline_in_the_domains_unit_is_read(words, time):
    reading = read(f"Measure the biopsy within {words}.")
    assert reading.is_whole and list(map(str, reading.draft.rules)) == [f"(within {time} (measured biopsy))"]


@pytest.mark.parametrize(
    "words",
    [
        "Measure the biopsy within ten hours.",
        "Measure the swab and measure the biopsy within ten minutes.",
        "Never measure the biopsy within ten minutes.",
    ],
)
def test_a_deadline_that_is_in_doubt_is_left_unread(words):
    assert not read(words).is_whole


def test_no_unit_is_guessed():
    assert not read("Measure the biopsy within ten minutes.", replace(LAB, time_unit="")).is_whole
    with pytest.raises(InputError, match="time_unit is one word"):
        with_phrases(LAB, {"time_unit": 60}, "phrases.toml")
