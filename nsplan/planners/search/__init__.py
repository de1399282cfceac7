"""Search in this process, over states that are the bits of an integer."""
