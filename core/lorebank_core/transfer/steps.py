"""Cutting a long write into transactions, between which other writers get their turn."""

from collections.abc import Callable, Iterable
from time import monotonic, sleep
from typing import TypeVar

from lorebank_core.errors import ConflictError
from lorebank_core.store.store import Store

T = TypeVar("T")

STEP_SECONDS = 0.5
# A process that waits for SQLite's write lock looks ten times a second.
_PAUSE_SECONDS = 0.12


def write_in_steps(
    store: Store,
    items: Iterable[T],
    take: Callable[[T], None],
    end_step: Callable[[], None],
    finish: Callable[[], None],
    *,
    is_shared: bool,
) -> None:
    """Passes each item to `take`. `end_step` precedes each commit, and `finish` the last.

    A store that is not shared gets one transaction.
    """
    remaining, restore_id = iter(items), store.meta.restore_id()
    while True:
        with store.write():
            if store.meta.restore_id() != restore_id:
                raise ConflictError("A backup was restored meanwhile.")
            deadline = monotonic() + STEP_SECONDS
            for item in remaining:
                take(item)
                if is_shared and monotonic() >= deadline:
                    end_step()
                    break
            else:
                finish()
                return
        sleep(_PAUSE_SECONDS)
