"""Reads plans, and judges them."""
