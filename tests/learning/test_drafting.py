"""Control flow of drafting, with scripted replies; and one recorded run."""

import runpy
from pathlib import Path

import pytest

import nsplan
from nsplan.domains import open_domain
from nsplan.models import Scripted


def reply(effect="(lit ?l)", name="switch_on"):
    return f"""```pddl
(define (domain lamps) (:types lamp) (:predicates (lit ?l - lamp) (wired ?l - lamp))
  (:action {name} :parameters (?l - lamp) :precondition (wired ?l) :effect {effect}))
```
```phrases
[predicates]
lit = '?1 is "lit"'
wired = "?1 is wired"
```
```task
The porch is wired. Light it.
```
```pddl
(define (problem p) (:domain lamps) (:objects porch - lamp) (:init (wired porch)) (:goal (lit porch)))
```"""


def draft(*replies, **options):
    model = Scripted(list(replies))
    return nsplan.draft_domain("Lamps.", ["switch_on(lamp)"], model=model, **options), model.requests


def test_a_draft_is_read_back_and_saved_as_a_folder(tmp_path):
    result, _ = draft(reply())
    assert result.english() == {
        "switch_on": 'switch_on(?l) can be done when ?l is wired. Afterwards, ?l is "lit".'
    }
    result.save(tmp_path)
    assert open_domain(tmp_path) == result.folder
    with pytest.raises(nsplan.InputError, match="overwrite"):
        result.save(tmp_path)


@pytest.mark.parametrize(
    ("first", "complaint"),
    [
        (reply(name="turn_on"), "no action for the command switch_on"),
        (reply(effect="(bright ?l)"), "bright"),
        (reply(effect="(not (wired ?l))"), "your example has no plan"),
    ],
)
def test_a_fault_is_sent_back(first, complaint):
    result, requests = draft(first, reply())
    assert complaint in requests[1].messages[-1].text and complaint in result.changes[0]
    assert not any(doubt.severity == "error" for doubt in result.doubts)


def test_a_task_that_stays_unsolved_is_an_error_among_the_doubts():
    task = "(define (problem dark) (:domain lamps) (:objects hall - lamp) (:init) (:goal (lit hall)))"
    result, _ = draft(reply(), reply(), tasks=[task], repairs=1)
    assert "the problem dark has no plan" in result.doubts[0].message


def test_no_readable_domain_is_an_error():
    with pytest.raises(nsplan.NsplanError, match="wrote no domain"):
        draft("Sorry.", repairs=0)


def test_the_laundry_example_goes_from_english_to_a_folded_shirt():
    example = runpy.run_path(Path(__file__).parents[2] / "examples/laundry/robot.py", run_name="__main__")
    robot = example["robot"]
    assert example["episode"].success
    assert (robot.places["shirt"], robot.states["shirt"]) == ("shelf", {"clean", "folded"})


def test_a_predicate_that_the_headers_problems_cannot_state_goes_back():
    header = "(define (domain lamps) (:types lamp) (:predicates (lit ?l - lamp)))"
    result, _ = draft(reply(), header=header, repairs=0)
    assert any("no problem states wired" in doubt.message for doubt in result.doubts)
