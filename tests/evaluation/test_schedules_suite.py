import json

import pytest

from nsplan.evaluation.settings import Settings
from nsplan.evaluation.suites import run_suite
from nsplan.generators.job_shop import job_shop


def test_a_makespan_is_set_against_the_least_and_every_third_shop_is_held_out(tmp_path):
    (folder := tmp_path / "job-shop").mkdir()
    shop = job_shop([[(0, 3), (1, 2)], [(1, 4), (0, 1)]])
    (folder / "domain.pddl").write_text(str(shop.domain))
    (folder / "c.pddl").write_text(str(shop))
    (folder / "optimum.json").write_text(json.dumps({"a": 1, "b": 1, "c": 6}))
    settings = Settings(["job-shop"], "default", tmp_path, split="held-out")
    report, text = run_suite("schedules", settings, None)
    assert [(row["task"], row["ratio"]) for row in report.rows] == [("c", pytest.approx(1, abs=0.001))]
    assert "1 of 1" in text
