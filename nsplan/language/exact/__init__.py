"""Reads regular texts with no model. A sentence is read only if every word of it is accounted for."""
