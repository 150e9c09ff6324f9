"""Reading git repositories, and never writing to them.

What a repository is and where its HEAD stands is read from its files: that is asked on every call, and must
work with no git installed. What it contains is asked of the git program.
"""
