"""The running service, measured from outside."""
