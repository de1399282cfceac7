"""Fills in the templates. Every value is escaped, so that users' and models' text stays text."""

import base64

from jinja2 import Environment, PackageLoader, StrictUndefined


def _shown(value: object) -> object:
    if value is None:
        return ""
    return f"{value:.2f}" if isinstance(value, float) else value


_environment = Environment(
    loader=PackageLoader("nsplan.views"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, /, **values: object) -> str:
    return _environment.get_template(template).render(values)


def image_address(content: bytes, kind: str = "svg+xml") -> str:
    """An SVG that is shown through such an address can run no script."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
