"""The statistics that a row keeps for its alerts, each with the kernels that update it."""
