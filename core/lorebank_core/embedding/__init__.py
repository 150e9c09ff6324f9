"""The Embedder seam and the built-in model."""
