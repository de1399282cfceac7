import csv
import json
import os
import signal
import subprocess
import sys
import time

import pytest
from distributed import LocalCluster

import nsplan
from nsplan.errors import AuthenticationError, InputError
from nsplan.evaluation import Report, sweep
from nsplan.evaluation.settings import Settings
from nsplan.evaluation.suites import run_suite
from nsplan.evaluation.tables import interval
from nsplan.models import Local
from nsplan.planners import Search


def test_every_combination_gets_a_row_with_its_settings(tmp_path):
    tasks = [nsplan.generators.generate("blocksworld", size) for size in (3, 4)]
    methods = {"search": Search(), "own": lambda task, seed, model: {"success": seed, "said": model("x")}}
    report = sweep(tasks, methods, {"loud": str.upper}, [0, 1], timeout=30, out=tmp_path / "rows.jsonl")
    assert [row["success"] for row in report.rows] == [True, False] * 2 + [True] * 4
    row = report.rows[-1]
    assert (row["format"], row["nsplan"], row["seed"], row["timeout"]) == (2, nsplan.__version__, 1, 30)
    assert (row["model"], row["said"]) == ("loud", "X") and "python" in row["versions"]
    assert sorted(map(str, Report.load(tmp_path / "rows.jsonl").rows)) == sorted(map(str, report.rows))
    assert report.frame().groupby("method").success.mean().to_dict() == {"own": 0.5, "search": 1}


def test_crashes_are_counted_apart_and_a_dead_process_costs_one_case():
    def method(task):
        return os._exit(9) if task == 1 else 1 / (task - 2) > 0

    report = sweep(range(5), {"m": method}, workers=2)
    assert [("crash" in row, row["success"]) for row in report.rows] == [
        (0, 0),
        (1, 0),
        (1, 0),
        (0, 1),
        (0, 1),
    ]
    assert "| m      | 2         | 1      | 2       | 40% (12% to 77%)" in report.table()


@pytest.mark.parametrize("workers", [0, 1])
def test_a_refused_key_ends_the_run_and_is_not_stored(tmp_path, workers):
    def method(task):
        raise AuthenticationError("no")

    with pytest.raises(AuthenticationError):
        sweep(range(3), {"m": method}, out=tmp_path / "rows.jsonl", workers=workers)
    assert Report.load(tmp_path / "rows.jsonl").rows == []


def test_a_killed_run_resumes_with_no_row_lost_or_doubled(tmp_path):
    out = tmp_path / "rows.jsonl"
    method = "lambda task: time.sleep(0.1) or {'success': True, 'pid': os.getpid()}"
    code = f"import os, time, nsplan; method = {method}; method.fingerprint = 'one'\n"
    code += f"nsplan.evaluation.sweep(range(200), {{'m': method}}, out={str(out)!r})"

    def quick(task):
        return True

    quick.fingerprint = "one"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (out.exists() and out.read_text().count("\n") >= 3):
            time.sleep(0.02)
        with pytest.raises(InputError, match="another run"):
            sweep(range(200), {"m": bool}, out=out, workers=0)
        process.kill()
    before = Report.load(out).rows
    with out.open("a") as file:
        file.write('{"format": 1, "case": "cut')
    sweep(range(200), {"m": quick}, out=out, workers=0)
    after = Report.load(out).rows
    assert after[: len(before)] == before and 3 <= len(before) < 200
    assert sorted(int(row["task"]) for row in after) == list(range(200))


def test_rows_of_another_method_planner_task_or_server_are_refused(tmp_path, monkeypatch):
    problem, file = nsplan.generators.generate("blocksworld", 3), tmp_path / "task.txt"
    file.write_text("one")
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:1")  # Never asked.

    def run(task=1, method=lambda task: True, out="rows.jsonl"):
        return sweep({"t": task}, {"m": method}, ["ollama:m"], out=tmp_path / out, workers=0).rows

    def is_refused(**changes):
        with pytest.raises(InputError, match="other code, other settings or another server"):
            run(**changes)

    planned, filed = {"task": problem, "out": "planned"}, {"task": file, "out": "filed"}
    assert run() == run() and run(**filed) == run(**filed)
    assert run(method=(planner := Search()), **planned) == run(method=planner, **planned)
    is_refused(method=lambda task: False)
    is_refused(task=2)
    is_refused(method=Search(effort=5), **planned)
    file.write_text("two")
    is_refused(**filed)
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:2")
    is_refused()
    assert len(Report.load(tmp_path / "rows.jsonl").rows) == 1


def test_a_suite_refuses_the_rows_of_other_code(tmp_path, monkeypatch):
    settings = Settings(["recovery"], "kitchen execute", episodes=1)
    run_suite("closed-loop", settings, tmp_path / "rows.jsonl")
    monkeypatch.setattr("nsplan.evaluation.suites._own_code", lambda: "edited")
    with pytest.raises(InputError, match="other code"):
        run_suite("closed-loop", settings, tmp_path / "rows.jsonl")


def test_a_local_model_is_loaded_by_one_process():
    report = sweep(range(4), {"m": lambda task: {"success": True, "pid": os.getpid()}}, [Local()])
    assert len({row["pid"] for row in report.rows}) == 1


def test_a_dask_worker_is_killed_midway(tmp_path):
    marker, out = tmp_path / "killed", tmp_path / "rows.jsonl"

    def method(task):
        if task == 6 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)  # The worker that runs this case, of this test's cluster.
        return True

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        report = sweep(range(12), {"m": method}, out=out, cluster=cluster.scheduler_address)
    assert marker.exists() and all(row["success"] for row in report.rows)
    assert sorted(int(row["task"]) for row in Report.load(out).rows) == list(range(12))


def test_texts_stay_text_in_csv_html_and_plots(tmp_path):
    name = '=HYPERLINK("x"),\n<script>$\\oops$'
    report = sweep({name: 0}, {name: lambda task: {"success": True, "gain": -1.5}}, workers=0)
    report.to_csv(tmp_path / "rows.csv")
    with (tmp_path / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["task"], row["gain"]) == (f"'{name}", "-1.5")
    assert "<script>" not in report._repr_html_()
    report.plot(["success", "gain"]).savefig(tmp_path / "plot.png")
    assert (tmp_path / "plot.png").stat().st_size > 1000


@pytest.mark.parametrize(
    ("content", "message"), [("my notes", "line 1"), (json.dumps({"format": 3}) + "\n", "up to format 2")]
)
def test_another_file_is_left_alone(tmp_path, content, message):
    (tmp_path / "file").write_text(content)
    with pytest.raises(InputError, match=message):
        sweep([1], {"m": bool}, out=tmp_path / "file", workers=0)
    assert (tmp_path / "file").read_text() == content


def test_wilson_intervals():
    assert interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert interval(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)


@pytest.mark.parametrize(
    ("suite", "part", "only"),
    [
        pytest.param("scale", "generated", "barman.*nsplan", marks=pytest.mark.needs("up_fast_downward")),
        pytest.param("subgoals", "symbolic", "gripper-new-2-", marks=pytest.mark.needs("up_fast_downward")),
        ("closed-loop", "recovery", "kitchen execute"),
        ("tabletop", "state", "stack all execute"),
        ("warehouse", "structured", ""),
    ],
)
def test_each_suite_runs_without_outside_data(suite, part, only, tmp_path):
    settings = Settings([part], only, episodes=2)
    report, table = run_suite(suite, settings, tmp_path / "rows.jsonl", tmp_path / "plot.svg")
    assert report.rows and all(row["success"] for row in report.rows) and "|" in table
    assert run_suite(suite, settings, tmp_path / "rows.jsonl")[0].rows == report.rows
