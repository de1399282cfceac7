"""Chooses when the steps of a timed plan run, and in which order they get each resource."""
