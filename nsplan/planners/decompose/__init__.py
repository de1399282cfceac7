"""Solves a problem one subgoal at a time."""
