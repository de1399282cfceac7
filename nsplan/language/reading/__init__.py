"""Reads plain English by the domain's phrases and its worked examples, without a model."""
