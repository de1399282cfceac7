"""Lets a value be shown by `nsplan.views`, which sits above it and loads only when something is drawn."""

from importlib import import_module


def as_html(value: object) -> str:
    """Serves as a class's `_repr_html_`, which notebooks look for."""
    return str(import_module("nsplan.views.pages").page(value))


def as_gantt_chart(schedule: object) -> str:
    return str(import_module("nsplan.views.gantt").gantt_chart(schedule))
