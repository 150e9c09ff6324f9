"""The rules for records: what may be stored, by whom, and how a change is made and undone."""
