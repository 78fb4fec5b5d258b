"""Alerts, judged against each feed's own history."""
