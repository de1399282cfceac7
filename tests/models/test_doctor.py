import socket

import pytest

from nsplan.doctor import examine


@pytest.mark.needs("up_fast_downward", "pybullet", "torch")
def test_nothing_is_contacted_unless_a_server_is_named(monkeypatch):
    monkeypatch.delenv("NSPLAN_MODEL", raising=False)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection was opened"))
    found = {check.name: check for check in examine()}
    assert found["Fast Downward"].ok and found["extra sim"].ok and "SmolLM3" in found["model"].detail


def test_a_named_server_is_asked(stub, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", stub.url)
    assert list(examine("ollama:tiny"))[-1].ok and len(stub.calls) == 1
    stub.answers = [(404, {"error": "model 'tiny' not found"})]
    found = list(examine("ollama:tiny"))[-1]
    assert not found.ok and found.is_needed and "ollama pull tiny" in found.detail
