"""The workers, which take jobs from a queue and bring each one's file into the index."""
