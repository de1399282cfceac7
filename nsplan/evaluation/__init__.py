"""Experiments: a user's own sweeps, and the suites behind `nsplan bench`."""

from nsplan.evaluation.report import Report
from nsplan.evaluation.sweeping import sweep

__all__ = ["Report", "sweep"]
