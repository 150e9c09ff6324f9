"""What Lorebank needs of the operating system: reading and writing files, mounts, and threads."""
