"""Damaged input gives only nsplan's errors, and long use leaves nothing behind."""

import contextlib
import gc
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from random import Random

import psutil
import pytest

import nsplan
from nsplan.domains import locate, open_domain
from nsplan.execution.robot.interpreter import Program
from nsplan.generators import generate
from nsplan.language.asking import Rejected
from nsplan.planners import FastDownward
from nsplan.worlds import household, warehouse
from nsplan.zero_shot.lists import read_actions, read_examples

EXAMPLE = open_domain("blocksworld").examples[0]
ADL = open_domain("warehouse").examples[0]
JUNK = [
    *"()[]{}\"'\\;:,.-?*&!|#%@=\n\t\r \0é\u202e",
    "```",
    "9" * 5000,
    "(and",
    "null",
    "?x",
    "1e999",
    "..",
    "²",
]


def from_file(read):
    def run(text):
        Path("input").write_text(text, "utf-8")
        return read(Path("input"))

    return run


def as_reply(text):
    return nsplan.formulate(
        EXAMPLE.text, domain="blocksworld", model=lambda _: text, repairs=0, strategy="whole"
    )


def as_task(text):
    return nsplan.formulate(text, domain="blocksworld", model=lambda _: "", strategy="sentences")


def as_code(text):
    with contextlib.suppress(Rejected):
        Program(text, {"f": lambda *_: None}, {"x": "a"})


READERS = {
    "domain": (nsplan.pddl.parse_domain, str(ADL.problem.domain)),
    "problem": (lambda text: nsplan.check(nsplan.parse(ADL.problem.domain, text)), str(ADL.problem)),
    "plan": (lambda text: nsplan.validate(EXAMPLE.problem, text), str(EXAMPLE.plan)),
    "reply": (as_reply, f"Here:\n```pddl\n{EXAMPLE.problem}\n```"),
    "task": (as_task, EXAMPLE.text),
    "code": (as_code, "y = f(x, [1, 2][0], 'a')\nf(y[0], -1.5)"),
    "warehouse": (from_file(warehouse.load), (locate("warehouse") / "stages" / "S4.yaml").read_text()),
    "answer": (
        lambda text: warehouse.score("S3", text, True, gold=[]),
        json.dumps(warehouse.write_plan(warehouse.solve("S3").plan)),
    ),
    "script": (household.read_script, "Nap\n\n[WALK] <bed> (1.20)\n[PUTBACK] <cup> (1) <desk> (2)\n[SLEEP]"),
    "actions": (from_file(read_actions), '["open fridge", "grab milk"]'),
    "examples": (from_file(read_examples), '{"Nap": ["Step 1: lie down", "sleep"]}'),
}


def damaged(text, random):
    for _ in range(random.randint(1, 4)):
        start = random.randrange(len(text) + 1)
        end = start + random.choice([0, 1, 3, 20, 1000])
        other = random.randrange(len(text) + 1)
        text = text[:start] + random.choice(["", random.choice(JUNK), text[other : other + 15]]) + text[end:]
    return text


@pytest.mark.parametrize("name", READERS)
def test_damaged_input_gives_only_our_errors(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (read, text), random = READERS[name], Random(name)
    read(text)
    for _ in range(int(os.environ.get("NSPLAN_FUZZ", 150))):
        with contextlib.suppress(nsplan.InputError):
            read(damaged(text, random))


def work(function, argument):
    """Calls made, which unlike time is the same in every run."""
    count = 0

    def tally(*_):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        with contextlib.suppress(nsplan.InputError):
            function(argument)
    finally:
        sys.setprofile(None)
    return count


def blocks(n):
    return str(generate("blocksworld", n).problem)


GROWING = {
    "problem": (lambda text: nsplan.parse(EXAMPLE.problem.domain, text), blocks),
    "reply": (as_reply, blocks),
    "plan": (READERS["plan"][0], lambda n: "1. unstack b1 b2\n" * n),
    "code": (as_code, lambda n: "f(x)\n" * n),
    "warehouse": (
        READERS["warehouse"][0],
        lambda n: "robots: r\nroutes: {b: s1}\nreach:\n" + "".join(f" s{i}: d{i}\n" for i in range(n)),
    ),
    "answer": (READERS["answer"][0], lambda n: "{x} [" * 40 + "[1] {} " * n),
}


@pytest.mark.parametrize("name", GROWING)
def test_work_grows_linearly(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    read, make = GROWING[name]
    _, small, large = (work(read, make(size)) for size in (100, 100, 800))
    assert large < 10 * small


def test_a_thousand_solves_leak_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    process, domain, texts = psutil.Process(), str(EXAMPLE.problem.domain), [blocks(n) for n in (3, 4, 5, 12)]

    def solve(count):
        for n in range(count):
            planner = FastDownward() if n % 50 == 0 else None
            assert nsplan.solve(nsplan.parse(domain, texts[n % 4]), planner).solved
        gc.collect()
        return len(gc.get_objects()), process.num_fds(), threading.active_count(), len(process.children(True))

    objects, *before = solve(50)
    later_objects, *after = solve(1000)
    assert all(now <= then for now, then in zip(after, before, strict=True))
    assert later_objects - objects < 500 and not list(tmp_path.iterdir())


@pytest.mark.needs("up_fast_downward")
def test_a_read_only_folder_with_spaces_and_accents(tmp_path):
    folder, scratch = tmp_path / "mes tâches", tmp_path / "tmp é"
    folder.mkdir(), scratch.mkdir()
    (folder / "le domaine.pddl").write_text(str(EXAMPLE.problem.domain))
    (folder / "problème 1.pddl").write_text(str(EXAMPLE.problem))
    folder.chmod(0o555)
    modified = folder.stat().st_mtime_ns  # The superuser could write there all the same.
    command = [sys.executable, "-m", "nsplan", "solve", "le domaine.pddl", "problème 1.pddl", "--optimal"]
    done = subprocess.run(
        command, cwd=folder, env={**os.environ, "TMPDIR": str(scratch)}, capture_output=True
    )
    assert nsplan.validate(EXAMPLE.problem, done.stdout.decode())
    assert folder.stat().st_mtime_ns == modified


def test_the_library_is_silent():
    code = "import nsplan; assert nsplan.plan('Put b on a.', 'a is on b.', domain='blocksworld').solved"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
