"""The history of the code: commits as documents, the dates of notes' lines, and the names that have gone."""
