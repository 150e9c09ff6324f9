"""`lorebank check`: the flags of a checkout's notes, with no store, index or model, and nothing written.

The rules are those of a search, since both ask `Note.assess`. Only the timeline differs. A change gets one
that begins at its base, ends with the uncommitted work as one more commit, and knows only the names that
some note has. So its cost follows the change, and not the history.
"""
