"""What an operator does to a running service: silences, and edits and expiry of feeds."""
