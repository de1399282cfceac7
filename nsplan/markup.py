"""HTML for notebooks. Every value is escaped unless it is `Html`, which only these functions make."""

from __future__ import annotations

import base64
import html
from collections.abc import Iterable, Sequence

_MAX_ROWS = 200
_COLOURS = {"error": "#d33", "warning": "#b80", "added": "#2a2", "removed": "#d33"}
_CELL = "text-align:left;vertical-align:top;padding:2px 10px;white-space:pre-wrap"


class Html(str):
    __slots__ = ()


def _escaped(value: object) -> str:
    if isinstance(value, Html):
        return value
    text = "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
    return html.escape(text)


def join(*parts: object, separator: str = "") -> Html:
    return Html(separator.join(map(_escaped, parts)))


def page(title: str, *parts: object) -> Html:
    # The classes keep MathJax from reading dollar signs in users' text as formulas.
    body = f"<p><b>{_escaped(title)}</b></p>{join(*parts)}"
    return Html(f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>')


def section(title: str, content: Html, is_open: bool = False) -> Html:
    """A part that folds; nothing if there is no content."""
    summary = f'<summary style="cursor:pointer;display:list-item">{_escaped(title)}</summary>'
    return Html(f"<details{' open' * is_open}>{summary}{content}</details>" if content else "")


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> Html:
    def line(tag: str, cells: Iterable[object]) -> str:
        return "<tr>" + "".join(f'<{tag} style="{_CELL}">{_escaped(c)}</{tag}>' for c in cells) + "</tr>"

    more = [[f"and {len(rows) - _MAX_ROWS} more"]] * (len(rows) > _MAX_ROWS)
    body = "".join(line("td", row) for row in [*rows[:_MAX_ROWS], *more])
    return Html(
        f'<table style="margin-left:0"><thead>{line("th", header)}</thead>{body}</table>' if rows else ""
    )


def items(values: Iterable[object]) -> Html:
    lines = "".join(f"<li>{_escaped(value)}</li>" for value in values)
    return Html(lines and f"<ul>{lines}</ul>")


def code(value: object) -> Html:
    return Html(f'<code style="white-space:pre-wrap">{_escaped(value)}</code>' if value else "")


def tinted(kind: str, value: object) -> Html:
    return Html(f'<span style="color:{_COLOURS[kind]}">{_escaped(value)}</span>')


def image(content: bytes, kind: str) -> Html:
    """An embedded picture. An SVG that is shown this way can run no script."""
    return Html(
        f'<img style="max-width:100%" src="data:image/{kind};base64,{base64.b64encode(content).decode()}">'
    )


class Svg:
    """A drawing on a white ground. In an attribute's name, `_` stands for `-`."""

    def __init__(self, width: float, height: float) -> None:
        size = f'width="{width:.0f}" height="{height:.0f}" font-family="sans-serif" font-size="12"'
        self._parts = [f'<svg xmlns="http://www.w3.org/2000/svg" {size}>']
        self.add("rect", width="100%", height="100%", fill="white")

    def add(self, tag: str, text: str = "", title: str = "", **attributes: object) -> None:
        settings = " ".join(f'{name.replace("_", "-")}="{_escaped(v)}"' for name, v in attributes.items())
        tip = title and f"<title>{_escaped(title)}</title>"
        self._parts.append(f"<{tag} {settings}>{_escaped(text)}{tip}</{tag}>")

    def __str__(self) -> str:
        return "\n".join([*self._parts, "</svg>"])
