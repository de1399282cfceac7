"""Formulas, actions, rules, domains and problems, as immutable values."""
