"""What a search serves while the index is behind and nothing is indexing."""

import pytest

from lorebank_cli.wiring import command_call
from lorebank_core.settings import Settings
from lorebank_core.values.mode import Mode
from tests.support import write


@pytest.mark.parametrize(
    "change",
    [
        lambda bank: write(bank, {"old.md": "The quokka has moved away."}),
        lambda bank: write(bank, {".gitignore": "old.md"}),
        lambda bank: (bank / "old.md").unlink(),
    ],
    ids=["changed", "ignored", "deleted"],
)
def test_a_passage_is_not_served_once_its_file_is(bank, data_dir, change):
    write(bank, {"old.md": "The quokka lives on an island.", "kept.md": "The quokka eats leaves."})
    settings = Settings(directory=bank, data_dir=data_dir)
    with command_call(settings, Mode.INDEX) as (app, call):
        app.indexing.catch_up(call)
        assert len(app.search.everything(call, "quokka", 5).hits) == 2
    change(bank)
    with command_call(settings, Mode.INSPECT) as (app, call):
        hits = app.search.everything(call, "quokka", 5).hits
    assert [hit.address for hit in hits] == [str(bank / "kept.md")]
