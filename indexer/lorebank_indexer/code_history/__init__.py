"""Making each checkout's Timeline from git and from the disk, and keeping it current."""
