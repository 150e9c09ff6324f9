"""Making each checkout's Timeline from git and from the disk, and keeping it current.

Each patch is read once and cut down to hashes, since a blame for each note and a grep for each name would
take minutes. The disk is compared with HEAD by blob ids that we compute, because `git status` and `git diff`
run filters. Whether a name is present comes from the files and never from the patches, so a gap in the
history costs flags and makes no false ones.
"""
