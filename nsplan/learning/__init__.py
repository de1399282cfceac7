"""Domains from words, from traces and from experiments."""
