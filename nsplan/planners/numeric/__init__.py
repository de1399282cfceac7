"""Searches on ground tasks with numbers."""
