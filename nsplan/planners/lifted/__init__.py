"""Search that never grounds the task."""
