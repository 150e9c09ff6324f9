"""Logging, always to stderr: stdout belongs to results and to the protocol."""

import logging

from lorebank_core.settings import Settings

_OURS = ("lorebank_core", "lorebank_indexer", "lorebank_worker", "lorebank_server", "lorebank_cli")


def configure(settings: Settings) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s", datefmt="%X")
    for name in _OURS:
        logging.getLogger(name).setLevel(logging.DEBUG if settings.debug else logging.INFO)
