"""Reasoning on formulas: regression, compression and simplification."""
