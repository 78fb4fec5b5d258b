"""The write-ahead journal of readings that no source would send again."""
