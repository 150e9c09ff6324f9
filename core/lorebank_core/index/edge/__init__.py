"""Qdrant Edge, shared between processes through a small host process.

Edge admits one process to a folder, and holds the GIL. It writes to mapped files, so a full disk is a SIGBUS
just as damage is: it takes two crashes within a minute, on a disk with room, to count as damage. On damage
the host exits without touching a file, and the next one starts empty.
"""
