"""The embeddings STAND-IN, with the faults that the simulation needs, and a way to search by vector alone."""

import math
import threading
import time
from contextlib import contextmanager

from tests.simulation.texts import REFUSED_WORD, markers_in
from tests.stand_ins.embeddings import Embeddings
from tests.stand_ins.service import require

_DISGUISE = "disguised"
# Less than the product waits for a passage, so that a held request is slow and not lost.
_MAX_HELD_SECONDS = 15


def meaning_query(text):
    """A query that shares no keyword with the text, and that the stand-in gives the text's vector."""
    return _DISGUISE + text.encode().hex()


class FaultyEmbeddings(Embeddings):
    def __init__(self, model, refusal_status):
        super().__init__(model)
        self.delay = 0
        self._refusal_status = refusal_status
        self._holds = []
        self.given = {}
        """By marker, the vectors of the texts that had it, as the index stores them."""

    def answer(self, method, path, query, headers, body):
        texts = [_undisguised(text) for text in body["input"]]
        require(not any(REFUSED_WORD in text for text in texts), "Not this text", self._refusal_status)
        time.sleep(self.delay)
        if any(map(markers_in, body["input"])):
            for arrivals, released in list(self._holds):
                arrivals.release()
                released.wait(_MAX_HELD_SECONDS)
        status, answer = super().answer(method, path, query, headers, body | {"input": texts})
        for row in answer["data"]:
            length = math.hypot(*row["embedding"])
            for marker in markers_in(body["input"][row["index"]]):
                self.given.setdefault(marker, []).append([each / length for each in row["embedding"]])
        return status, answer

    @contextmanager
    def holding_passages(self):
        """Queries go on meanwhile. Yields a semaphore that counts the requests held."""
        arrivals, released = hold = threading.Semaphore(0), threading.Event()
        self._holds.append(hold)
        try:
            yield arrivals
        finally:
            self._holds.remove(hold)
            released.set()


def _undisguised(text):
    return bytes.fromhex(text.removeprefix(_DISGUISE)).decode() if text.startswith(_DISGUISE) else text
