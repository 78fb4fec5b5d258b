"""The engine's state in parts that are saved and moved apart: one local, one for each partition."""
