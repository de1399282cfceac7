import json

from nsplan.evaluation.settings import Settings
from nsplan.evaluation.suites import preferences
from tests.pddl.test_preferences import HOUSE, house


def test_values_and_plans_are_compared_with_the_stored_ones(tmp_path):
    problem = house("(preference p (swept a))", metric="maximize (- 5 (is-violated p))")
    root, stored = tmp_path / "preferences", {"a-1": 4, "b-1": 3, "c-1": 4}
    for task in stored:
        (root / task).mkdir(parents=True)
        (root / task / "domain.pddl").write_text(HOUSE)
        (root / task / "problem.pddl").write_text(str(problem))
    lines = [json.dumps({"task": task, "plan": "", "metric": value}) for task, value in stored.items()]
    (root / "verdicts.jsonl").write_text("\n".join(lines))

    def rows(part, split):
        return [
            case.key | case.run() for case in preferences.cases(part, Settings(data=tmp_path, split=split))
        ]

    assert [row["success"] for row in rows("values", "development")] == [True, False]
    (planned,) = rows("plans", "held-out")
    assert (planned["task"], planned["cost"], planned["gain"]) == ("c-1", 5, 1)
    assert "held-out 1 1 1 1" in " ".join(preferences.report("plans", [planned]).replace("|", "").split())
