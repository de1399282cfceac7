"""Saves travel, by giving the other steps of a plan a better order and better travellers.

The steps that only move something are taken out, and cheapest ways join the rest. Those are then reordered or
given to other vehicles, handovers are moved, and loads are counted again.
"""
