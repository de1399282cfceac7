"""Makes a valid plan cheaper."""
