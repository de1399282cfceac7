"""Logs that several episodes, or several robots, write at once."""

import threading

import pytest

import nsplan
from nsplan import Episode, InputError
from nsplan.execution.record.episode import logged_episodes
from tests.execution.greenhouse import PATIENCE, Greenhouse, beds, execute


def test_episodes_whose_rows_alternate_in_one_log_stay_apart(tmp_path):
    log, inner = tmp_path / "log.jsonl", []

    def run_another(bed):
        inner.append(execute(beds("leek"), Greenhouse(), log=log, veto=lambda step: bool(inner)))

    outer = execute(beds("kale", "mint"), Greenhouse(run_another), log=log)
    episodes = [outer, *inner]
    assert [(e.status, len(e.steps)) for e in episodes] == [
        ("success", 2),
        ("success", 1),
        ("unreachable", 0),
    ]
    assert sorted(logged_episodes(log), key=lambda episode: -len(episode.steps)) == episodes
    assert Episode.load(log) == inner[-1]


def test_a_parallel_log_that_breaks_off_shows_every_step_that_had_started(tmp_path):
    log, crashed = tmp_path / "log.jsonl", tmp_path / "crashed.jsonl"
    both = threading.Barrier(2, lambda: crashed.write_bytes(log.read_bytes()), PATIENCE)
    assert execute(beds("kale", "leek"), Greenhouse(lambda bed: both.wait()), agents="robot", log=log).success
    episode = Episode.load(crashed)
    assert episode.status == "interrupted"
    assert sorted(map(str, episode.steps)) == ["(water ann kale)", "(water bob leek)"]
    assert [(outcome.ok, outcome.message) for outcome in episode.outcomes] == [(False, "interrupted")] * 2


def test_nothing_is_learned_from_steps_that_ran_together(tmp_path):
    log, problem, both = tmp_path / "log.jsonl", beds("kale", "leek"), threading.Barrier(2, timeout=PATIENCE)
    together = execute(problem, Greenhouse(lambda bed: both.wait()), agents="robot", log=log)
    assert together.success
    for trace in (together, log):
        with pytest.raises(InputError, match="ran alone"):
            nsplan.learn_domain(problem.domain, [trace])
    execute(problem, Greenhouse(), log=log)
    (effect,) = nsplan.learn_domain(problem.domain, [log]).domain.actions["water"].effects
    assert ([*map(str, effect.adds)], [*map(str, effect.deletes)]) == (["(wet ?b)"], ["(dry ?b)"])
