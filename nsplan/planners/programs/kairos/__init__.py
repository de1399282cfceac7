"""Kairos, a temporal and numeric planner, in a process of its own."""
