"""A seeded simulation: real processes, overlapping operations and faults, checked against a model."""
