"""Embedding models, local and remote, behind the Embedder protocol; and the reranker."""
