"""A progress bar for indexing."""

from collections.abc import Iterator
from contextlib import contextmanager

from lorebank_core.values.status import OnProgress


@contextmanager
def indexing_progress() -> Iterator[OnProgress]:
    """Shows a bar on a terminal's stderr, until the block ends."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Indexing", total=None)
        yield lambda indexed, files: bar.update(task, completed=indexed, total=files)
