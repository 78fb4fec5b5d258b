"""Which columns of a table hold the time, the feed and the values."""
