from lorebank_core.values.caller import Caller
from lorebank_core.values.listings import RecordFilter

OWNER = Caller(local=True, goes_by_login=True)
"""The author of a command, or of a client over stdio, that names none."""


def active_records(app):
    """Of every project, the oldest first."""
    records = app.memories.browse(app.resolve(OWNER), RecordFilter(), 100_000).records
    return sorted(records, key=lambda record: record.id)


def contents(app):
    return [record.body.content for record in active_records(app)]
