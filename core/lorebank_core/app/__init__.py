"""The application layer: every use case behind one facade, and the factory that puts it together."""
