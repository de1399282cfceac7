"""A log of format 2, which credits one step with all that changed while two robots moved."""

from pathlib import Path

import pytest

import nsplan

LOG = Path(__file__).parent / "22e2966" / "two-robots.jsonl"
SIGNATURE = """(define (domain chores) (:types robot)
  (:predicates (swept) (painted) (sweeper ?who - robot) (painter ?who - robot))
  (:action sweep :parameters (?who - robot) :effect (and))
  (:action paint :parameters (?who - robot) :effect (and)))"""


def test_it_opens_whole():
    episode = nsplan.Episode.load(LOG)
    assert (episode.status, episode.reason) == ("success", "the goal is observed to hold")
    assert list(map(str, episode.steps)) == ["(paint a)", "(sweep b)"]
    assert episode.outcomes == (nsplan.Outcome(), nsplan.Outcome())
    assert [event.stage for event in episode.events] == ["plan", *["dispatch"] * 2, *["step"] * 2, "end"]
    assert [(seen.tried, seen.kind, seen.true) for seen in episode.observed_facts] == [
        (0, "state", ("(painter a)", "(sweeper b)")),
        (1, "assumed", ("(painted)", "(swept)")),
        (2, "assumed", ()),
    ]


def test_no_step_is_learned_to_have_the_other_robots_effect():
    for trace in (LOG, nsplan.Episode.load(LOG)):
        with pytest.raises(nsplan.InputError, match="ran alone"):
            nsplan.learn_domain(SIGNATURE, [trace])


def test_the_same_rows_teach_where_the_steps_ran_in_turn(tmp_path):
    rows = [row for row in LOG.read_bytes().splitlines(keepends=True) if b"dispatch" not in row]
    (log := tmp_path / "in-turn.jsonl").write_bytes(b"".join(rows))
    (effect,) = nsplan.learn_domain(SIGNATURE, [log]).domain.actions["paint"].effects
    assert sorted(map(str, effect.adds)) == ["(painted)", "(swept)"]
