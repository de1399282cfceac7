"""What a world is, and the one way in which it is called."""
