"""What a release stored opens whole."""

import json
import shutil
from pathlib import Path

import pytest

import nsplan
from nsplan.evaluation import Report
from nsplan.models import Cached, Scripted
from nsplan.worlds import warehouse
from tests.compatibility import stored

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/opened.json"))


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def read(file):
    return json.loads(file.read_bytes())


def lost(old, new, place=""):
    """The fields of `old` that `new` lacks, or holds as another kind of value."""
    if old is None or (isinstance(old, int | float) and isinstance(new, int | float)):
        return []
    if type(old) is not type(new):
        return [place]
    if isinstance(old, dict):
        missing = [f"{place}/{key}" for key in old if key not in new]
        return missing + [f for key in old if key in new for f in lost(old[key], new[key], f"{place}/{key}")]
    if isinstance(old, list):
        return [field for pair in zip(old, new, strict=False) for field in lost(*pair, place)]
    return []


def test_each_release_has_its_files():
    assert [release.name for release in RELEASES] == ["0.1.0", "22e2966"]


def test_a_domain_folder_and_a_warehouse_file(folder):
    assert stored.opened(folder) == read(folder / "opened.json")


def test_a_model_cache_entry(folder):
    assert Cached(Scripted([]), folder / "cache", "replay").complete(stored.REQUEST).samples == stored.SAMPLES


def test_an_episode_log(folder):
    old = read(folder / "episode.json")
    new = json.loads(nsplan.Episode.load(folder / "episode.jsonl").to_json())
    assert not all(step["ok"] for step in old["steps"])
    assert (new["status"], new["reason"]) == (old["status"], old["reason"])
    assert new["usage"] is None, "these logs do not say what was spent, which is not the same as nothing"
    for part in ("steps", "events"):
        assert all(a.items() <= b.items() for a, b in zip(old[part], new[part], strict=True))


def test_an_episode_log_can_be_added_to(folder):
    log = folder / "episode.jsonl"
    before, episode = log.read_bytes(), stored.results(folder, folder / "embeddings", log)["episode"]
    assert log.read_bytes().startswith(before) and nsplan.Episode.load(log).events == episode.events


def test_result_rows_load_and_a_sweep_resumes_from_them(folder):
    file, asked = folder / "rows.jsonl", []
    rows = list(map(json.loads, file.read_bytes().splitlines()))
    assert len(rows) == 2 and Report.load(file).rows == rows
    assert stored.run_sweep(folder, file, asked.append).rows == rows and not asked


def test_action_embeddings_are_not_computed_again(folder):
    embedder = stored.Letters()
    assert stored.zero_shot(folder / "embeddings", embedder).steps == ["press cv"]
    assert len(set(embedder.texts)) < len(stored.ACTIONS) / 2


def test_json_results_keep_every_field(folder):
    for name, result in stored.results(folder, folder / "embeddings").items():
        assert lost(read(folder / f"{name}.json"), json.loads(result.to_json()), name) == []


def test_the_problems_and_plans_in_json_results_can_be_used(folder):
    result, problem = read(folder / "result.json"), stored.example(folder).problem
    assert nsplan.validate(nsplan.parse(problem.domain, result["problem"]), result["plan"])
    assert nsplan.validate(problem, [row["step"] for row in read(folder / "schedule.json")["steps"]])
    steps = read(folder / "solution.json")["steps"]
    assert warehouse.score(folder / "warehouse.yaml", {"steps": steps}, strict=True)
