"""Checkpoints: their format, their store, and the order in which they are written."""
