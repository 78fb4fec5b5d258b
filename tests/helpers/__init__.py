"""Brokers, feeds and measures for the tests. The benchmarks use them too."""
