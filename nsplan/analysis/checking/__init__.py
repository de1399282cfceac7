"""What looks wrong in a domain or a problem."""
