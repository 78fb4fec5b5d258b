"""The compiled loop that takes each feed through its readings, and the calls into it."""
