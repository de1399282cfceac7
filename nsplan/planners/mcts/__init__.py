"""Monte Carlo tree search over plans sampled from a model."""
