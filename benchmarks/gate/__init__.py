"""Fits the outlook's gate to simulated feeds. No real feed takes part."""
