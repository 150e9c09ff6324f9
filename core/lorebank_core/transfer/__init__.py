"""Taking records out of a store, and putting them into one."""
