import pytest

from nsplan import errors
from nsplan.models import Sample, Scripted, Token
from tests.models.stub import ask


def test_one_reply_for_each_sample_until_none_is_left():
    scored = Sample("b", (Token("b", -1.0),))
    model = Scripted(["a", scored, errors.ModelTimeoutError("slow")])
    assert model.complete(ask(samples=2)).samples == (Sample("a"), scored)
    with pytest.raises(errors.ModelTimeoutError):
        model.complete(ask())
    with pytest.raises(errors.ModelError, match=r"ran out of replies at request 3.*'last'"):
        model.complete(ask("last"))
    assert model.requests == [ask(samples=2), ask(), ask("last")]


def test_lone_text_is_one_reply():
    assert Scripted("yes").complete(ask()).text == "yes"


def test_bad_input():
    with pytest.raises(errors.InputError, match="not 3"):
        Scripted([3])
    with pytest.raises(errors.InputError, match="samples=0"):
        Scripted(["a"]).complete(ask(samples=0))
