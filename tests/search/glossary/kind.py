"""The words that are defined in the file `glossary.json` in the data folder."""

import json

from lorebank_core.index.protocol import Upsert, point_id
from lorebank_core.search.kind import Corpus, DocumentKind
from lorebank_core.search.points import PointDraft
from lorebank_core.values.search import Document, Hit

PREFIX = "lorebank://glossary/"


class GlossaryKind(DocumentKind):
    name = "term"

    def __init__(self, data_dir, index, builder):
        self._file = data_dir / "glossary.json"
        self._index = index
        self._builder = builder

    def corpus(self, call):
        return GlossaryCorpus(self._entries())

    def read(self, call, address):
        word = address.removeprefix(PREFIX)
        return Document(address, word, None, self._entries()[word]) if address.startswith(PREFIX) else None

    def maintain(self):
        drafts = [
            PointDraft(point_id(word, at), "glossary", word, chunk, {})
            for word, text in self._entries().items()
            for at, chunk in enumerate(self._builder.chunk(text, with_vectors=True).chunks)
        ]
        if drafts:
            self._index.apply([Upsert(self._builder.points(drafts, with_vectors=True))])

    def _entries(self):
        return json.loads(self._file.read_text())


class GlossaryCorpus(Corpus):
    def __init__(self, entries):
        self.scopes = ["glossary"]
        self._entries = entries

    def verify(self, candidate):
        word = candidate.payload["document"]
        if word not in self._entries:
            return None
        return Hit(PREFIX + word, PREFIX + word, None, "term", word, word, (word,), self._entries[word], 1, 1)
