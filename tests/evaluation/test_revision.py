import json
import subprocess

import pytest

from nsplan.evaluation.revision import current_commit
from nsplan.evaluation.runner import Case, run_cases


def git(root, *arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", "-C", root, *author, *arguments], text=True).strip()


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "nsplan").mkdir()
    (tmp_path / "nsplan" / "code.py").write_text("")
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", "-A")
    git(tmp_path, "commit", "-qm", "Start")
    return tmp_path


def test_a_clone_gives_its_commit_and_says_when_the_code_was_edited(clone):
    commit = git(clone, "rev-parse", "HEAD")[:12]
    (clone / "rows.jsonl").write_text("")
    assert current_commit(clone / "nsplan") == commit
    (clone / "nsplan" / "code.py").write_text("edited = True")
    assert current_commit(clone / "nsplan") == f"{commit}-dirty"


@pytest.mark.parametrize(
    ("origin", "commit"),
    [({"vcs_info": {"commit_id": "ab" * 20}}, "ab" * 6), ({"archive_info": {}}, None), (None, None)],
)
def test_an_install_does_not_take_the_commit_of_the_project_around_it(clone, origin, commit):
    record = clone / "site-packages" / "nsplan-1.dist-info"
    record.mkdir(parents=True)
    if origin:
        (record / "direct_url.json").write_text(json.dumps(origin))
    assert current_commit(clone / "site-packages" / "nsplan") == commit


def test_each_row_has_the_commit_unless_it_measured_one_of_its_own(monkeypatch):
    monkeypatch.setattr("nsplan.evaluation.runner.current_commit", lambda: "abc")
    cases = [
        Case({"task": "plain"}, lambda: {"success": True}),
        Case({"task": "own"}, lambda: {"success": True, "commit": "mine"}),
    ]
    assert [row["commit"] for row in run_cases(cases, None, 0, None, False)] == ["abc", "mine"]
