"""What a domain implies: invariants, landmarks, goal order and reachability."""
