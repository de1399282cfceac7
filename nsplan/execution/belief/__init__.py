"""What is taken to be true and asked for, and how observations and requests change that."""
