"""The engine, which takes a batch through every stage."""
