"""One file for each alert: its evidence and wording, its declaration, and when it is raised."""
