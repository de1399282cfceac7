import os
import subprocess
import sys

import pytest

from nsplan.fingerprint import fingerprint

HEADER = "import enum, functools, logging, os, re, threading, numpy, openai\nfrom pathlib import Path\n"
# Each program defines `it`, which answers differently for another X.
PROGRAMS = [
    "it = lambda p: X",
    "it = lambda p, x=X: x",
    "it = (lambda x: lambda p: x)(X)",
    "it = functools.partial(lambda p, key: key, key=X)",
    "S = {'size': {X}}\nit = lambda p: [S for _ in p]",
    "def helper(): return X\ndef it(p): return helper() + it(p)",
    "@functools.cache\ndef it(p): return X",
    "class A:\n def __init__(s, x): s._x, s.lock = x, threading.Lock()\n def f(s): return s._x\nit = A(X).f",
    "class A:\n @staticmethod\n def f(): return X\nclass B(A): pass\nit = B()",
    "class A:\n __slots__ = ['x']\nit = A(); it.x = X",
    "class A(enum.Enum): a = X\nit = lambda p: A.a.value",
    "client = openai.OpenAI(base_url='http://127.0.0.1:X', api_key='k')\nit = lambda p: client",
    "os.environ['WHICH'] = 'X'\nit = lambda p: os.environ['WHICH']",
    "it = numpy.array([X])",
    "it = Path('X')",
    "it = re.compile('X')",
]


def made(program):
    names = {"__name__": "users_program"}
    exec(HEADER + program, names)
    return names["it"]


@pytest.mark.parametrize("program", PROGRAMS)
def test_code_and_settings_count_and_their_place_does_not(program, monkeypatch):
    monkeypatch.setenv("WHICH", "")
    first = fingerprint(made(program.replace("X", "1")))
    assert first == fingerprint(made("\n# Moved down.\n" + program.replace("X", "1")))
    assert first != fingerprint(made(program.replace("X", "2")))


@pytest.mark.parametrize(
    "program",
    [
        "asked = []\ndef it(p): asked.append(p)",
        "calls = 0\ndef it(p):\n global calls\n calls += 1",
        "class A:\n def __init__(s): s.calls = 0\n def __call__(s, p): s.calls += 1\nit = A()",
        "log = logging.getLogger('mine')\ndef it(p): log.getChild(p)",
        "c = openai.OpenAI(base_url='http://127.0.0.1:1', api_key='k')\ndef it(p): c.chat; c.api_key = p",
    ],
)
def test_being_called_changes_nothing(program):
    function = made(program)
    before = fingerprint(function)
    function("hello")
    assert fingerprint(function) == before


def in_process(folder, code, seed):
    program = f"from nsplan.fingerprint import fingerprint\n{code}\nprint(fingerprint(it))"
    env = os.environ | {"PYTHONHASHSEED": seed}
    return subprocess.check_output([sys.executable, "-B", "-c", program], cwd=folder, env=env)


@pytest.mark.parametrize(
    "code", ["import mine\nit = lambda p: mine.answer(p)", "def it(p):\n import mine\n return mine.answer(p)"]
)
def test_the_users_other_modules_count_in_any_process(tmp_path, code):
    (tmp_path / "mine.py").write_text("def answer(p): return p in {'a', 'b', 'c'}")
    first = in_process(tmp_path, code, "1")
    assert first == in_process(tmp_path, code, "2")
    (tmp_path / "mine.py").write_text("def answer(p): return p in {'a', 'b'}")
    assert first != in_process(tmp_path, code, "1")


def test_a_task_and_the_planners_are_the_same_in_another_process_and_after_use(tmp_path):
    code = """import nsplan
from nsplan.planners import *
task, model = nsplan.generators.generate("blocksworld", 4), lambda prompt: ""
planners = Search(), Lifted(), Decompose(Search()), Race(Search(), Lifted()), Direct(model), MCTS(model)
it = task, planners
"""
    used = code + "for planner in planners: nsplan.solve(task.problem, planner)"
    assert in_process(tmp_path, code, "1") == in_process(tmp_path, used, "2")
