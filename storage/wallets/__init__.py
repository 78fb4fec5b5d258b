"""Balances from transfers: exact sums, in which each transfer counts once."""
