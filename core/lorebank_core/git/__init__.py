"""Reading git repositories, and never writing to them.

What a repository is and where its HEAD stands is read from its files: that is asked on every call, and must
work with no git installed. What it contains is asked of the git program.

A library would lag behind git's formats, such as reftables, split indexes and partial clones. A Jujutsu
workspace's HEAD comes from jj's own files, since running `jj` writes.
"""
