"""Meeting deadlines, proving that they cannot be met, and saying when they can."""
