"""Fast Downward, as a subprocess."""
