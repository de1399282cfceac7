"""Planners that are made of planners."""
