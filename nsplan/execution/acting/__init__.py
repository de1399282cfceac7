"""The one loop, with its gate and its judge."""
