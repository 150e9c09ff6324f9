"""Turning records into notes in a repository, and keeping them in step with those notes afterwards."""
