"""`indexer` and `worker`: the stack's two other processes."""

import logging
import threading
from contextlib import ExitStack

import click

from lorebank_cli.flag_groups import (
    EMBEDDER,
    FOLDERS,
    INDEX,
    QUEUE,
)
from lorebank_cli.options import with_settings
from lorebank_cli.signals import end_at_once_on_signal, end_on_sigterm
from lorebank_cli.usage import directory_argument
from lorebank_core.settings import Settings

log = logging.getLogger(__name__)


@click.command()
@directory_argument
@with_settings(*FOLDERS, "commits", "data_dir", "poll", "rescan_seconds", *INDEX, *QUEUE, "health_file")
def indexer(settings: Settings) -> None:
    """Watch DIR and queue the files that differ from the index, for `worker`."""
    end_on_sigterm()
    from lorebank_cli.stack_wiring import start_indexer

    with ExitStack() as stack:
        sources = start_indexer(settings.model_copy(update={"watch": True}), stack)
        log.info("Watching %s", ", ".join(source.path for source in sources.current) or "no folder yet")
        threading.Event().wait()


@click.command()
@with_settings(*EMBEDDER, *INDEX, *QUEUE, "health_file")
def worker(settings: Settings) -> None:
    """Index the files that `indexer` queues. Run as many as you have cores to spare."""
    end_on_sigterm()
    from lorebank_cli.stack_wiring import make_worker

    with ExitStack() as stack:
        redis_worker = make_worker(settings, stack)
        end_at_once_on_signal(redis_worker.shut_down)
        log.info("Waiting for jobs")
        redis_worker.run()
