"""Episodes, and their logs."""
