"""Formats other than JSON, decoded into the objects that JSON would give."""
