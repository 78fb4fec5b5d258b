"""Telling people of alerts: one message for each cause, and one when it has cleared."""
