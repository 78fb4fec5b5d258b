"""The running service: its settings, sources, clock and HTTP interface."""
