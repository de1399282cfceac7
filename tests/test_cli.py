import json
import logging
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import nsplan
from nsplan import cli
from nsplan.errors import PlannerError
from nsplan.files import MAX_FILE_BYTES

FOLDER = nsplan.domains.locate("blocksworld")
DOMAIN = (FOLDER / "domain.pddl").read_text()
PROBLEM = """(define (problem two) (:domain blocksworld)
  (:objects a b - block)
  (:init (on-table a) (on-table b) (clear a) (clear b) (arm-empty))
  (:goal (on a b)))
"""
PLAN = "(pick-up a)\n(stack a b)\n"
ARGUMENTS = {"solve": "d.pddl p.pddl", "check": "d.pddl p.pddl", "validate": "d.pddl p.pddl plan.txt"}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"d.pddl": DOMAIN, "p.pddl": PROBLEM, "plan.txt": PLAN}.items():
        Path(name).write_text(text)


@pytest.fixture
def run(capsys, monkeypatch):
    """Runs in this process, so any exception other than an exit fails the test."""
    logger = logging.getLogger("nsplan")
    monkeypatch.setattr(logger, "handlers", [])
    level = logger.level

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["nsplan", *line.split(), *more])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    yield run
    logger.setLevel(level)


def spawn(line, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    environment = {
        **os.environ,
        "PYTHONPATH": str(Path(nsplan.__file__).parents[1]),
        **options.pop("env", {}),
    }
    return subprocess.run([sys.executable, "-m", "nsplan", *line.split()], env=environment, **options)


def edit(old, new):
    Path("p.pddl").write_text(PROBLEM.replace(old, new))


@pytest.mark.parametrize("domain", ["d.pddl", "blocksworld", str(FOLDER)])
def test_solve_prints_only_the_plan_on_standard_output(run, domain):
    done = run("solve --no-race", domain, "p.pddl")
    assert (done.status, done.out) == (0, PLAN)
    assert "solve" in done.err


def test_quiet_shows_no_progress(run):
    assert run("-q solve --no-race d.pddl p.pddl").err == ""


def test_no_plan_is_status_1(run):
    edit("(arm-empty)", "")
    done = run("solve --no-race d.pddl p.pddl")
    assert (done.status, done.out) == (1, "")
    assert "unsolvable" in done.err
    assert json.loads(run("solve --no-race --json d.pddl p.pddl").out)["status"] == "unsolvable"


def test_running_out_of_time_is_status_1(run):
    done = run("solve --timeout 0 d.pddl p.pddl")
    assert (done.status, done.out) == (1, "")
    assert "timeout" in done.err


def test_a_goal_that_is_true_gives_an_empty_plan_which_validates(run):
    edit("(on a b)", "(on-table a)")
    done = run("solve --no-race d.pddl p.pddl")
    assert (done.status, done.out) == (0, "")
    Path("plan.txt").write_text(done.out)
    assert run("validate d.pddl p.pddl plan.txt").status == 0


@pytest.mark.parametrize("error", [PlannerError("the planner crashed"), OSError(28, "the disk is full")])
def test_broken_infrastructure_is_status_3(run, monkeypatch, error):
    def fail(*args, **kwargs):
        raise error

    monkeypatch.setattr(nsplan, "solve", fail)
    done = run("solve d.pddl p.pddl")
    assert (done.status, done.out) == (3, "")
    assert str(error) in done.err


def test_validate_gives_the_verdict(run):
    done = run("validate d.pddl p.pddl plan.txt")
    assert (done.status, done.out, done.err) == (0, "valid: 2 steps, cost 2\n", "")
    Path("plan.txt").write_text("(stack a b)")
    done = run("validate --json d.pddl p.pddl plan.txt")
    verdict = json.loads(done.out)
    assert (done.status, verdict["step_number"], verdict["unmet"]) == (1, 1, ["(holding a)"])


def test_a_plan_can_come_from_standard_input():
    assert spawn("validate d.pddl p.pddl -", input=PLAN.encode()).returncode == 0


@pytest.mark.parametrize(
    ("old", "new", "status", "line"),
    [
        ("", "", 0, ""),
        ("(on a b)", "(and)", 0, r"p.pddl:4:3: warning: the goal is empty\n"),
        ("(on a b)", "(and (on a b) (clear b))", 1, r"p.pddl:4:\d+: error: the goal contradicts itself.*\n"),
        ("(clear a)", "(claer a)", 2, r"p.pddl:3:37: error: unknown predicate 'claer'.*'clear'.*\n"),
    ],
)
def test_check_prints_a_finding_a_line(run, old, new, status, line):
    edit(old, new)
    done = run("check d.pddl p.pddl")
    assert done.status == status
    assert re.fullmatch(line, done.out)
    done = run("check --json d.pddl p.pddl")
    assert (done.status, len(json.loads(done.out))) == (status, bool(line))


def test_check_learns_from_the_same_examples_as_the_library(run):
    edit("(on-table a)", "(on-table a) (holding a)")
    expected = nsplan.check(nsplan.load(FOLDER / "domain.pddl", "p.pddl"))
    for domain in ("blocksworld", str(FOLDER / "domain.pddl")):
        assert run("check", domain, "p.pddl").out.splitlines() == [str(finding) for finding in expected]


@pytest.mark.parametrize("command", ARGUMENTS)
@pytest.mark.parametrize("file", ["d.pddl", "p.pddl"])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: b"", "is empty"),
        (lambda text: b"\x89PNG\r\n\x1a\n\0\0", "binary"),
        (lambda text: bytes(range(128, 256)), "expected (define"),
        (lambda text: text[:-20], "truncated"),
        (lambda text: b"(" * 100_000, "nested deeper"),
    ],
)
def test_a_spoilt_file_is_status_2_with_its_cause(run, command, file, spoil, cause):
    Path(file).write_bytes(spoil(Path(file).read_bytes()))
    done = run(f"{command} {ARGUMENTS[command]}")
    assert (done.status, done.out if command != "check" else "") == (2, "")
    assert re.search(f"{file}.*{re.escape(cause)}", done.out + done.err)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\0\1", "binary"),
        (b"(pick-up a)\n(stack a", "truncated"),
        (b"Dear all,", "no step"),
        (b"(" * 100_000, "cannot read"),
    ],
    ids=range(5),
)
def test_a_spoilt_plan_is_status_2(run, content, cause):
    Path("plan.txt").write_bytes(content)
    done = run("validate d.pddl p.pddl plan.txt")
    assert (done.status, done.out) == (2, "")
    assert cause in done.err


def test_an_oversized_file_is_refused(run):
    os.truncate("p.pddl", MAX_FILE_BYTES + 1)
    done = run("solve d.pddl p.pddl")
    assert done.status == 2
    assert "p.pddl is larger than the limit" in done.err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve p.pddl d.pddl", "swapped"),
        ("validate d.pddl p.pddl p.pddl", "swapped"),
        ("validate d.pddl plan.txt p.pddl", "expected (define (problem"),
        ("solve d.pddl absent.pddl", "cannot read absent.pddl"),
        ("solve d.pddl .", "cannot read ."),
        ("solve blockworld p.pddl", "'blocksworld'"),
        (f"solve {'x' * 5000} p.pddl", "cannot read xxx"),
        ("solve d.pddl", "Missing argument"),
        ("solve --timeout -1 d.pddl p.pddl", "--timeout"),
        ("solve --timeout nan d.pddl p.pddl", "timeout"),
        ("check --example absent.txt p.pddl d.pddl p.pddl", "cannot read absent.txt"),
        ("plan d.pddl", "either a TASK file or --text"),
        ("formulate d.pddl plan.txt --text words", "either a TASK file or --text"),
        ("plan d.pddl absent.txt", "cannot read absent.txt"),
        ("formulate p.pddl --text words", "swapped"),
        ("plan d.pddl --text words --model nonsense:x", "nonsense"),
        ("bench diagnose --part gtp4", "'gpt4'"),
    ],
    ids=lambda value: value[:40],
)
def test_bad_arguments_are_status_2(run, line, cause):
    done = run(line)
    assert (done.status, done.out) == (2, "")
    assert cause in done.err


@pytest.mark.parametrize("command", ["plan", "formulate"])
@pytest.mark.parametrize(("content", "cause"), [(b" \n", "empty"), (b"\0", "binary"), (b"caf\xe9", "UTF-8")])
def test_a_spoilt_task_is_refused_before_a_model_is_loaded(run, command, content, cause):
    Path("task.txt").write_bytes(content)
    done = run(f"{command} blocksworld task.txt --model local:./absent")
    assert (done.status, done.out) == (2, "")
    assert cause in done.err


def test_a_closed_pipe_ends_quietly_and_is_not_mistaken_for_a_verdict():
    reading, writing = os.pipe()
    os.close(reading)
    done = spawn("validate d.pddl p.pddl plan.txt", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_output_survives_a_terminal_that_cannot_show_it():
    Path("p.pddl").write_text(PROBLEM.replace("(:goal (on a b))", ""))
    done = spawn("check d.pddl p.pddl", env={"PYTHONIOENCODING": "latin-1"})
    assert (done.returncode, done.stderr) == (2, b"")
    assert b"has no (:goal" in done.stdout


def test_phrases_are_tidied_as_they_are_read():
    Path("domain.pddl").write_text(DOMAIN)
    Path("phrases.toml").write_text('format = "1"\n[predicates]\non = " ?x is\\u00a0on  ?y"\nclear = ""\n')
    assert nsplan.domains.open_domain(".").predicate_phrases == {"on": ("?1 is on ?2",)}
