"""The database on a PostgreSQL server. It is imported only where one is used.

A later `seq` could commit before an earlier one, and a cursor would then skip a record. So a write holds one
advisory lock until it commits; writes are few, and are embedded outside the lock. Each commit notes its
number in a row of its process, which tells the outcome if the answer is lost, even after a crash.
"""
