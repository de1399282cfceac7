"""BabyAI's grid worlds, as their agent sees them."""
