"""A connection that waits for the server only while the server is at work for it.

No setting does that. A suspended server enforces no `statement_timeout`, and its system answers keepalives.
A fixed deadline would cut off a migration or a rewrite.
"""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

T = TypeVar("T")

_SILENCE_SECONDS = 2.0
_LONGEST_SILENCE_SECONDS = 3600.0
"""The limit on any silence, since a session suspended in mid-statement still seems to be at work."""


class _SilenceError(psycopg.OperationalError):
    pass


class WatchedConnection(psycopg.Connection[Any]):
    is_at_work: Callable[[], bool] | None = None
    """Asks the server, by another way, whether this session's statement is still running."""

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        """Every query, commit, fetch and COPY waits here."""
        try:
            return super().wait(self._watched(gen), *args, **kwargs)
        except _SilenceError:
            self.pgconn.finish()  # Unlike `close`, this leaves it `broken`, as any lost connection is.
            raise

    def _watched(self, steps: PQGen[T]) -> PQGen[T]:
        """Wraps psycopg's steps, to give up on a silent server. psycopg resumes them when the socket is
        ready, and ten times a second while it is not."""
        heard = asked = time.monotonic()
        is_given_up = False
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                now = time.monotonic()
                if ready:
                    heard, asked, is_given_up = now, now, False
                elif is_given_up or now - heard > _LONGEST_SILENCE_SECONDS:
                    raise _SilenceError("it has stopped answering")
                elif now - asked > _SILENCE_SECONDS:
                    # The answer may arrive while we ask, so the socket gets one more look.
                    is_given_up = not (self.is_at_work and self.is_at_work())
                    asked = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result
