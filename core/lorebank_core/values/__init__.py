"""The value types that every layer shares, and that the facade takes and returns."""
