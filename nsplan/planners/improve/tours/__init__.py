"""Saves travel, by giving the other steps of a plan a better order and better travellers."""
