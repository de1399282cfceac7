"""A program written against a release keeps working."""

import json
from pathlib import Path

import pytest

from nsplan.errors import MissingExtraError
from tests.compatibility.interface import arguments_of, breaks, describe_commands, describe_name

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/names.jsonl"))


def read(file):
    return dict(map(json.loads, file.read_text(encoding="utf-8").splitlines()))


def names_by_package():
    for release in RELEASES:
        record = read(release / "names.jsonl")
        owners = {path: path.rpartition(".")[0] for path in record}
        names = [path for path in record if owners[path] not in record]
        for package in sorted({owners[name] for name in names}):
            own = [name for name in names if owners[name] == package]
            entries = {path: entry for path, entry in record.items() if path in own or owners[path] in own}
            yield pytest.param(own, entries, id=f"{release.name}-{package}")


def broken(promised, today):
    return [f"{path}: {fault}" for path, old in promised.items() for fault in breaks(old, today.get(path))]


def test_there_is_a_record():
    assert RELEASES


@pytest.mark.parametrize(("names", "promised"), list(names_by_package()))
def test_released_names_take_the_same_calls(names, promised):
    today = {}
    for name in names:
        try:
            today |= describe_name(name)
        except MissingExtraError as error:
            pytest.skip(str(error))
    assert broken(promised, today) == []


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_released_commands_and_flags_remain(release):
    assert broken(read(release / "commands.jsonl"), describe_commands()) == []


@pytest.mark.parametrize(
    ("today", "is_broken"),
    [
        (lambda a, b=0, *, c=0: 0, False),
        (lambda a=0, b=0, d=0, c=0, **more: 0, False),
        (lambda a, d=0, b=0, *, c=0: 0, True),
        (lambda x, b=0, *, c=0: 0, True),
        (lambda a, /, b=0, *, c=0: 0, True),
        (lambda a, *, b=0, c=0: 0, True),
        (lambda a, b, *, c=0: 0, True),
        (lambda a, b=0: 0, True),
        (lambda a, b=0, *, c=0, d: 0, True),
    ],
)
def test_a_break_is_told_from_an_addition(today, is_broken):
    released = {"arguments": arguments_of(lambda a, b=0, *, c=0: 0)}
    assert bool(breaks(released, {"arguments": arguments_of(today)})) == is_broken
