"""Guides a small model through a text, by closed questions whose answers the symbols allow."""
