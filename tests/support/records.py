from lorebank_core.values.caller import Caller
from lorebank_core.values.listings import RecordFilter


def active_records(app):
    """Of every project, the oldest first."""
    records = app.memories.browse(app.resolve(Caller()), RecordFilter(), 100_000).records
    return sorted(records, key=lambda record: record.id)


def contents(app):
    return [record.body.content for record in active_records(app)]
