"""From a markdown text to passages that fit the model."""
