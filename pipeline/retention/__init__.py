"""Which feeds to keep when there are more than the budget allows."""
