"""Fits the outlook's gate to simulated feeds and to the development half of the public ones."""
