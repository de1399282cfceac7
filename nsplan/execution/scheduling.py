"""Schedules, which are made in `nsplan.analysis.scheduling`."""

from nsplan.analysis.scheduling import Booking, Schedule, schedule, timed_schedule

__all__ = ["Booking", "Schedule", "schedule", "timed_schedule"]
