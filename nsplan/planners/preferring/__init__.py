"""Plans for preferences, whichever planner finds the plans for hard goals and rules."""
