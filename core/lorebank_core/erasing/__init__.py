"""Taking erased text off the disk: out of the database's free pages, its copies and the index.

One transaction erases the rows and notes where their remains are. That note goes last, so a server finishes
what a killed command began. A writer may be embedding the text meanwhile, so each write to the embedded index
first drops what the store has erased, and names the host's epoch from before that look. Nobody waits for a
lock that a suspended writer could hold.
"""
