"""Which steps depend on which, and when each can run."""
