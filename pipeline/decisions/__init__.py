"""What to do about a belief, and which feed to look at next."""
