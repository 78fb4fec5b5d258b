"""Read-only views of an engine, for reports, metrics and pages."""
