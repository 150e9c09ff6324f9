"""A third kind of document needs only the protocol: search, the briefing and the presenters cover it."""

import re
import threading

import pytest

from lorebank_cli.wiring import command_call
from lorebank_core.index.protocol import Upsert, point_id
from lorebank_core.replies.budget import Budget
from lorebank_core.search.kind import Corpus, DocumentKind
from lorebank_core.search.points import PointBuilder, PointDraft
from lorebank_core.settings import Settings
from lorebank_core.values.caller import Caller
from lorebank_core.values.listings import RecordFilter
from lorebank_core.values.mode import Mode
from lorebank_core.values.search import Document, Hit
from lorebank_core.values.writes import Draft
from lorebank_server.tools.briefing_reply import briefing_reply
from lorebank_server.tools.search_reply import search_reply
from tests.support import write
from tests.support.rig import parts_of

PREFIX = "lorebank://glossary/"
GLOSSARY = {"quokka": "A quokka is our word for a cart that was abandoned at checkout."}


class GlossaryCorpus(Corpus):
    def __init__(self, entries):
        self.scopes = ["glossary"]
        self._entries = entries

    def verify(self, candidate):
        word = candidate.payload["word"]
        if word not in self._entries:
            return None
        return Hit(PREFIX + word, PREFIX + word, None, "term", word, word, (word,), self._entries[word], 1, 1)


class GlossaryKind(DocumentKind):
    def __init__(self, index, builder):
        self.entries = dict(GLOSSARY)
        self._pending = list(GLOSSARY)
        self._index = index
        self._builder = builder
        self._lock = threading.Lock()

    def corpus(self, call):
        return GlossaryCorpus(self.entries)

    def read(self, call, address):
        if not address.startswith(PREFIX):
            return None
        word = address.removeprefix(PREFIX)
        return Document(address, word, None, self.entries[word])

    def index_batch(self):
        with self._lock:
            if not self._pending:
                return False
            word = self._pending.pop()
            chunks = self._builder.chunk(self.entries[word], with_vectors=True).chunks
            drafts = [
                PointDraft(point_id(word, at), "glossary", word, chunk, {"word": word})
                for at, chunk in enumerate(chunks)
            ]
            self._index.apply([Upsert(self._builder.points(drafts, with_vectors=True))])
            return True


@pytest.fixture
def app(bank, data_dir):
    settings = Settings(
        directory=write(bank, {"zoo.md": "The quokka lives on an island."}), data_dir=data_dir
    )
    with command_call(settings, Mode.SERVE) as (app, call):
        engine = parts_of(app)
        engine.kinds.insert(0, GlossaryKind(engine.index, PointBuilder(engine.index, engine.embedder)))
        app.memories.add(call, Draft("Email the owner of each quokka."))
        app.indexing.catch_up(call)
        yield app


def test_one_reply_has_hits_of_all_three_kinds(app, bank):
    call = app.resolve(Caller())
    reply = search_reply(call, app.search.everything(call, "quokka", 5))
    sources = set(re.findall("^Source: (.*)$", reply, re.MULTILINE))
    assert sources == {f"{PREFIX}quokka", "lorebank://records/1", str(bank / "zoo.md")}
    assert GLOSSARY["quokka"] in reply


def test_its_source_opens(app):
    assert app.search.read(app.resolve(Caller()), f"{PREFIX}quokka").text == GLOSSARY["quokka"]


def test_the_briefing_cites_it(app):
    call = app.resolve(Caller())
    text = briefing_reply(call, app.context.briefing(call, "quokka", 8000), Budget())
    assert f"{PREFIX}quokka, lines 1-1:\n> {GLOSSARY['quokka']}" in text


def test_what_its_corpus_no_longer_confirms_is_not_served(app):
    parts_of(app).kinds[0].entries.clear()
    hits = app.search.everything(app.resolve(Caller()), "quokka", 5).hits
    assert sorted(hit.label for hit in hits) == ["file", "memory"]


def test_a_search_of_records_keeps_to_records(app):
    results = app.search.records(app.resolve(Caller()), "quokka", RecordFilter(), 5)
    assert [hit.address for _, hit in results.matches] == ["lorebank://records/1"]
