"""Work ends with a status or a message before memory does."""

import math
import mmap
import subprocess
import sys
import threading

import pytest

import nsplan
from nsplan import memory
from nsplan.budget import Budget, OutOfTime
from nsplan.errors import TooLargeError
from nsplan.memory import MEGABYTE
from nsplan.pddl.state.monitor import instances
from nsplan.result import Result, Status

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells how much memory is left")
DOMAIN = "(define (domain d) (:predicates (seen ?a ?b ?c) (done)) (:action end :effect (done)))"


def task(size, rule="(sometime-before (seen ?a ?b ?c) (done))"):
    objects = " ".join(f"o{number}" for number in range(size))
    return f"""(define (problem p) (:domain d) (:objects {objects}) (:init) (:goal (done))
      (:constraints (forall (?a ?b ?c) {rule})))"""


def test_a_rule_with_too_many_instances_is_refused():
    problem = nsplan.parse(DOMAIN, task(101))
    result = nsplan.solve(problem)
    assert result.status == "gave-up" and "1,030,301 instances" in result.message
    with pytest.raises(TooLargeError, match=r"limit of 1,000,000.*sometime-before"):
        nsplan.validate(problem, "(end)")


def test_a_rule_that_is_never_expanded_has_no_limit():
    assert nsplan.validate(nsplan.parse(DOMAIN, task(500, "(always (not (seen ?a ?b ?c)))")), "(end)")


def test_expanding_a_rule_minds_the_budget():
    stop = threading.Event()
    with Budget(stop=stop).enforced():
        next(rules := instances(nsplan.parse(DOMAIN, task(3))))
        stop.set()
        with pytest.raises(OutOfTime):
            next(rules)


@linux
def test_a_rule_that_does_not_fit_the_address_space_is_refused():
    script = f"""
import resource, nsplan
resource.setrlimit(resource.RLIMIT_AS, (500 << 20, 500 << 20))
result = nsplan.solve(nsplan.parse({DOMAIN!r}, {task(90)!r}))
print(result.status, result.message)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.startswith("out-of-memory the rules have 729,000 instances"), done.stderr


class Hoarder:
    def solve(self, problem, budget):
        hoard = []
        for _ in range(100):
            # New pages, as the allocator could serve bytes from what earlier tests have freed.
            hoard.append(mmap.mmap(-1, MEGABYTE))
            hoard[-1].write(b"x" * MEGABYTE)
            budget.check()
        return Result(Status.GAVE_UP)


@linux
@pytest.mark.parametrize(("left", "status"), [(10, "out-of-memory"), (1000, "gave-up")])
def test_a_growing_search_ends_when_little_is_left(monkeypatch, left, status):
    monkeypatch.setattr(memory, "_SECONDS_BETWEEN_LOOKS", 0)
    monkeypatch.setattr(memory, "room", lambda: left * MEGABYTE)
    problem = nsplan.parse(DOMAIN, task(1))
    assert nsplan.solve(problem, Hoarder()).status == status
    # Neither work that does not grow, nor work outside planning, is ended.
    assert nsplan.solve(problem, nsplan.planners.Search()).solved
    assert Hoarder().solve(problem, Budget()).status == "gave-up"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, math.inf),
        ({"meminfo": "MemFree: 1 kB\nMemAvailable:   4 kB\n"}, 4096),
        ({"self/limits": "Max address space   900   unlimited   bytes\n"}, 900),
        ({"self/limits": "Max address space   unlimited   unlimited   bytes\n"}, math.inf),
        (
            {
                "self/cgroup": "0::/pod/job\n",
                "pod/job/memory.max": "max\n",
                "pod/memory.max": "1000\n",
                "pod/memory.current": "900\n",
                "pod/memory.stat": "anon 850\ninactive_file 30\nactive_file 20\n",
            },
            150,
        ),
        (
            {
                "self/cgroup": "4:memory:/docker/abc\n3:cpu:/\n",
                "memory/memory.limit_in_bytes": "1000\n",
                "memory/memory.usage_in_bytes": "700\n",
                "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 50\n",
            },
            350,
        ),
    ],
)
def test_the_room_is_the_least_that_any_limit_leaves(tmp_path, monkeypatch, files, expected):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "_PROC", tmp_path)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.room() == expected
