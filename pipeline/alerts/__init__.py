"""Alerts. Each has a file in `kinds` and a line in `table`."""
