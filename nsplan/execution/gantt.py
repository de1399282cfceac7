"""Gantt charts, which are drawn in `nsplan.analysis.gantt`."""

from nsplan.analysis.gantt import Bar, gantt

__all__ = ["Bar", "gantt"]
