"""Eviction policies, measured on the same traffic."""
