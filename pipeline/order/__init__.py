"""Readings that come out of order, or with a wrong date."""
