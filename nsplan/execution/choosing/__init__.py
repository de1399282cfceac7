"""Who says what to do next: a plan, a model, or a list of steps to try."""
