"""Opening the index and the model that the settings and the store name, and removing replaced indexes."""
