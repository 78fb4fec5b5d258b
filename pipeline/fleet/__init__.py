"""The table of feeds: a row of state for each name."""
