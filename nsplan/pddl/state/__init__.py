"""One state, one function for what a step does to it, and one replay of a plan."""
