"""The address to call for each way of writing OLLAMA_HOST."""

from __future__ import annotations

import re

_PORT = 11434
_CLOUD = "ollama.com"
# The same variable tells the server where to listen, and "everywhere" is no address to call.
_LOOPBACK = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}
_PARTS = re.compile(r"(?:(?P<scheme>\w+)://)?(?P<user>[^/?#]*@)?(?P<host>[^/?#]*)(?P<rest>.*)", re.DOTALL)


def full_url(setting: str) -> str:
    """The URL for a setting such as '', 'host', ':port', '0.0.0.0:port', '::1' or a URL."""
    parts = _PARTS.fullmatch(setting.strip().strip("\"'").strip())
    assert parts, "every part is optional"
    host, port = _host_and_port(parts["host"])
    scheme = parts["scheme"]
    if not scheme:
        is_secure = port == ":443" or (host.lower() == _CLOUD and not port)
        scheme = "https" if is_secure else "http"
        if not (port or is_secure):
            port = f":{_PORT}"
    return f"{scheme}://{parts['user'] or ''}{_LOOPBACK.get(host, host)}{port}{parts['rest']}"


def _host_and_port(authority: str) -> tuple[str, str]:
    """The port keeps its colon, and an IPv6 address gets its brackets."""
    if authority.startswith("["):
        host, bracket, port = authority.partition("]")
        return host + bracket, port
    if authority.count(":") > 1:
        return f"[{authority}]", ""
    host, colon, port = authority.partition(":")
    return host, colon + port
