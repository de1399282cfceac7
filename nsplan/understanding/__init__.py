"""From a model's reading to one that is understood, or has a question."""
