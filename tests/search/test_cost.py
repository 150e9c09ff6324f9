"""What a search asks of the index and of the database, when nothing is pending."""

import threading
from dataclasses import replace

import pytest

from lorebank_cli.wiring import open_app
from lorebank_core.git.client_folder import describe_folder
from lorebank_core.index.edge.client import EdgeIndex
from lorebank_core.settings import Settings
from lorebank_core.store.sqlite import SqliteDatabase
from lorebank_core.values.mode import Mode
from lorebank_core.values.writes import Draft
from lorebank_core.workspace.authors import operator
from tests.support.git import commit, repository
from tests.support.processes import run
from tests.support.transcripts import Turn, codex


@pytest.mark.parametrize("project", [None, "*"])
def test_a_search_of_every_kind_makes_one_trip_and_two_transactions(tmp_path, data_dir, monkeypatch, project):
    shop = repository(tmp_path / "shop", files={"notes.md": "# Refunds\n\nA refund goes back to the card."})
    commit(
        shop, {"pay.py": "pass"}, "Send each refund to the card\n\n" + "\n\n".join(["It is safer. " * 60] * 3)
    )
    run("index", shop)
    transcript = codex(tmp_path / "home", shop, [Turn("Where does a refund go?", "To the card.")])
    run("conversation", "import", transcript)
    settings, used, own = Settings(data_dir=data_dir, directory=shop), [], threading.current_thread()
    caller = replace(operator(settings), folder=describe_folder(str(shop)))

    def count(owner, name):
        method = getattr(owner, name)

        def counted(*arguments):
            used.extend([name] * (threading.current_thread() is own))
            return method(*arguments)

        monkeypatch.setattr(owner, name, counted)

    with open_app(settings, Mode.SERVE) as app:
        app.memories.add(app.resolve(caller), Draft("No refund goes to another card."))
        app.indexing.catch_up(app.resolve(caller, project))
        count(EdgeIndex, "_call")
        count(SqliteDatabase, "connection")
        hits = app.search.everything(app.resolve(caller, project), "refund to the card", 9).hits
        assert {hit.label for hit in hits} == {"file", "memory", "commit", "conversation"}
        assert used == ["connection", "_call", "connection"]
