"""Running live sources, and taking in their messages."""
