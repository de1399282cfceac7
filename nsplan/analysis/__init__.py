"""What a domain implies: invariants, reachability, goal order, and what is wrong with a problem."""
