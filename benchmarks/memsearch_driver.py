"""Runs in memsearch's environment: indexes a folder, then answers a query for each line of stdin."""

import asyncio
import json
import sys
import time

import numpy
import onnxruntime
from memsearch import core
from memsearch.embeddings.onnx import OnnxEmbedding
from tokenizers import Tokenizer

FOLDER, HOME, MODEL = sys.argv[1:]


class MeanPooled(OnnxEmbedding):
    """Its own provider takes the first token's vector, which is wrong for MiniLM."""

    def __init__(self):
        self._tokenizer = Tokenizer.from_file(f"{MODEL}/tokenizer.json")
        self._tokenizer.enable_padding()
        self._tokenizer.enable_truncation(256)
        self._session = onnxruntime.InferenceSession(f"{MODEL}/model.onnx")
        self._model, self._dimension, self._batch_size = "all-MiniLM-L6-v2", 384, self._DEFAULT_BATCH_SIZE

    def _encode(self, texts):
        tokens = self._tokenizer.encode_batch(texts)
        ids, mask = numpy.array([t.ids for t in tokens]), numpy.array([t.attention_mask for t in tokens])
        [states] = self._session.run(
            None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        )
        sums = (states * mask[:, :, None]).sum(axis=1)
        return (sums / numpy.linalg.norm(sums, axis=1, keepdims=True)).tolist()


def say(value):
    sys.stdout.write(json.dumps(value) + "\n")
    sys.stdout.flush()


def main():
    core.get_provider = lambda *_, **__: MeanPooled()
    store = core.MemSearch([FOLDER], milvus_uri=f"{HOME}/milvus.db")
    with asyncio.Runner() as runner:
        started = time.perf_counter()
        runner.run(store.index())
        took = time.perf_counter() - started
        # It searches ten times slower until it is reopened.
        store.close()
        store = core.MemSearch([FOLDER], milvus_uri=f"{HOME}/milvus.db")
        watcher = store.watch()
        say(took)
        for line in sys.stdin:
            started = time.perf_counter()
            hits = runner.run(store.search(json.loads(line), top_k=10))
            took = time.perf_counter() - started
            say(
                {
                    "seconds": took,
                    "sources": [h["source"] for h in hits],
                    "text": " ".join(h["content"] for h in hits),
                }
            )
    watcher.stop()
    store.close()


main()
