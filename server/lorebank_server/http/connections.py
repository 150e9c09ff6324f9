"""Keeping connections that ask for nothing from using up the gateway's open files."""

import asyncio
from typing import ClassVar

from uvicorn.protocols.http.h11_impl import H11Protocol

from lorebank_core.system.open_files import WANTED_OPEN_FILES

KEEP_ALIVE_SECONDS = 75
FIRST_REQUEST_SECONDS = 30


class Connection(H11Protocol):
    """A connection that is closed if it sends no whole request in time, or is the oldest such of too many.

    Uvicorn times out only one that is silent after an answer.
    """

    most: ClassVar[int] = WANTED_OPEN_FILES // 2
    _open: ClassVar[dict["Connection", None]] = {}
    """The open connections, oldest first."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self._open) >= self.most and (
            oldest := next(filter(Connection._is_waiting, self._open), None)
        ):
            del self._open[oldest]
            oldest.transport.close()
        self._open[self] = None
        self._timer = self.loop.call_later(FIRST_REQUEST_SECONDS, self._close_if_stuck, None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._open.pop(self, None)
        self._timer.cancel()
        super().connection_lost(exc)

    def _is_waiting(self) -> bool:
        """Whether it is the client's turn: to begin a request, or to finish one."""
        cycle = self.cycle
        return cycle is None or cycle.response_complete or (cycle.more_body and not cycle.response_started)

    def _close_if_stuck(self, waiting_before: object) -> None:
        """Aborts a connection that still waits in or after `waiting_before`, the request seen last time."""
        if self._is_waiting() and self.cycle is waiting_before:
            self.transport.abort()  # Closing would wait for the client to read what is unsent.
            return
        waiting = self.cycle if self._is_waiting() else self
        self._timer = self.loop.call_later(KEEP_ALIVE_SECONDS, self._close_if_stuck, waiting)
