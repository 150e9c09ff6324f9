"""Waiting, with a progress bar, until an index holds every file and record."""

import time

from lorebank_core.errors import UnavailableError
from lorebank_core.services import Services
from lorebank_core.status import source_states
from lorebank_core.values.caller import Caller

_PATIENCE_SECONDS = 10.0


def catch_up(services: Services) -> None:
    """Raises UnavailableError when trouble lasts and nothing moves."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    engine, console = services.engine, Console(stderr=True)
    engine.embedder.load()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Indexing", total=None)
        last_healthy, last_behind = time.monotonic(), None
        while True:
            states = source_states(services)
            problems = list(engine.indexing.progress().problems.values())
            records = 0
            if states is not None and not any(state.backlog for state in states):
                if engine.replay.step():
                    continue
                if not (records := engine.replay.pending(services.records.scopes.visible(Caller()))):
                    return
            behind = records + sum(state.pending + state.awaiting_vectors for state in states or ())
            problems += filter(None, [engine.embedder.state().problem])
            if not problems or behind != last_behind:
                last_healthy, last_behind = time.monotonic(), behind
            elif time.monotonic() - last_healthy > _PATIENCE_SECONDS:
                raise UnavailableError(" ".join(problems))
            if files := sum(state.files for state in states or ()):
                bar.update(task, total=files, completed=files - behind + records)
            time.sleep(0.05)
