"""Keeping a project's memory tidy: what needs a look, and what people decide about it."""
