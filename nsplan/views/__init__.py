"""Templates for notebooks and charts. Each value passes its own data, so nothing here knows the rest."""
