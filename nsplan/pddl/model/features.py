"""What a problem needs beyond classical planning. Planners declare which of these they support."""

from __future__ import annotations

from enum import StrEnum


class Feature(StrEnum):
    """What a problem needs beyond classical planning, and what a planner may declare that it supports."""

    CONSTRAINTS = "constraints"
    """PDDL3's trajectory constraints."""
    NUMBERS = "numbers"
    """Comparisons, assignments, or a metric other than a sum of action costs."""
    TIME = "time"
    """Durative actions, timed initial literals, or constraints with a time."""
    PREFERENCES = "preferences"
    """PDDL3's preferences. No planner need support them, as they are rewritten for each."""
