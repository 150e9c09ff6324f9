"""Measuring Lorebank and its peers. See docs/benchmarks.md."""
