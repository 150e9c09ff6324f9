"""Taking erased text off the disk: out of the database's free pages, its copies and the index."""
