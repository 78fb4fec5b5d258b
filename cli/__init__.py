"""The `stalewise` command: its arguments, and what it prints."""
