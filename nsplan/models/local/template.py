"""Chat templates, rendered as transformers renders them but without its slow import."""

from __future__ import annotations

import json
from datetime import datetime
from functools import partial
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

# Some templates state the date. A fixed one gives the same prompt, and so the same reply, on every day.
_DATE = datetime(2026, 1, 1)
SETTINGS: dict[str, Any] = {
    "add_generation_prompt": True,
    "enable_thinking": False,
    "strftime_now": _DATE.strftime,
}


class _Generation(Extension):
    """`{% generation %}` marks the assistant's text for training, and changes no output."""

    tags = {"generation"}  # noqa: RUF012 (jinja2 declares it so)

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def compile_template(source: str, special_tokens: dict[str, str]) -> Template:
    """A template that needs only `messages`."""
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols]
    )
    environment.filters["tojson"] = partial(json.dumps, ensure_ascii=False)
    names = {"raise_exception": _refuse, "tools": None, "documents": None, **special_tokens, **SETTINGS}
    return environment.from_string(source, names)


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)
