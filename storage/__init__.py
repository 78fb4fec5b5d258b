"""What survives a restart: the journal, checkpoints, and migrations of older state."""
