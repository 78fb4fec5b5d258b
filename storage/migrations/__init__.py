"""Stored state under a newer release, or under other settings."""
