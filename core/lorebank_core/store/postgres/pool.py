"""Connections to the server, which may be restarted or cut off at any time."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from lorebank_core.errors import InvalidInputError, StoreUnavailableError
from lorebank_core.store.database import BUSY_SECONDS
from lorebank_core.store.postgres.connection import WatchedConnection
from lorebank_core.text import one_line

_MOST_CONNECTIONS = 10
_WAIT_SECONDS = 5.0
# The address may give others. With these, a server that has vanished is noticed within ten seconds.
_DEFAULTS = {
    "application_name": "lorebank",
    "connect_timeout": 5,
    "keepalives_idle": 4,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
_CHECK = "Check that it is running, and LOREBANK_DATABASE_URL."

# It warns of each failed try to connect. The call that waits for one reports that, once.
logging.getLogger("psycopg.pool").setLevel(logging.ERROR)

RawConnection = WatchedConnection


class Pool:
    def __init__(self, url: str, label: str) -> None:
        self._label = label
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            given = None  # Its message would quote the address, with the password.
        if given is None or "@" in str(given.get("host")) + str(given.get("port")):
            raise InvalidInputError(
                "LOREBANK_DATABASE_URL cannot be read. It is postgresql://USER:PASSWORD@HOST/DATABASE, "
                "with special characters percent-encoded."
            )
        self._options: dict[str, Any] = {**_DEFAULTS, **given, "autocommit": True, "client_encoding": "UTF8"}
        self.connect().close()  # The pool would wait, and then not say why.
        self._pool = ConnectionPool(
            kwargs=self._options,
            connection_class=WatchedConnection,
            configure=self._configure,
            check=ConnectionPool.check_connection,
            min_size=1,
            max_size=_MOST_CONNECTIONS,
            # Its pauses double. After giving up, it starts anew when a connection is next asked for.
            reconnect_timeout=1,
            open=True,
        )

    def connect(self) -> RawConnection:
        """A connection apart from the pool."""
        try:
            connection = WatchedConnection.connect(**self._options)
            self._configure(connection)
            return connection
        except psycopg.Error as error:
            raise StoreUnavailableError(
                f"Cannot reach the database {self._label} ({reason_of(error)}). Nothing was changed. {_CHECK}"
            ) from error

    @contextmanager
    def connection(self) -> Iterator[RawConnection]:
        connection = self._take()
        try:
            yield connection
        finally:
            try:
                if not connection.closed:
                    connection.rollback()
            except psycopg.Error:
                connection.close()  # The server rolls back for a connection that has ended.
            self._pool.putconn(connection)

    def close(self) -> None:
        self._pool.close(timeout=1)

    def _take(self) -> RawConnection:
        """Takes a connection from the pool, waiting a little so that a call outlasts a quick restart."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while time.monotonic() < deadline:
            with suppress(PoolTimeout):
                return self._pool.getconn(timeout=0.5)
        self.connect().close()
        raise StoreUnavailableError(
            f"Every connection to the database {self._label} is busy. Nothing was changed. Try again."
        )

    def _configure(self, connection: RawConnection) -> None:
        # An acknowledged write is on disk, whatever the server's default. Compiling queries only slows ours.
        [[session]] = connection.execute(
            f"SELECT pg_backend_pid(); SET jit = off; SET lock_timeout = {int(BUSY_SECONDS * 1000)};"
            " SELECT set_config('synchronous_commit', 'on', false)"
            " WHERE current_setting('synchronous_commit') = 'off'"
        ).fetchall()
        connection.is_at_work = partial(self._is_at_work, session)

    def _is_at_work(self, session: int) -> bool:
        """Whether a server session is running a statement. One that waits for us while we wait for it is
        suspended, or its connection is cut."""
        try:
            asking = WatchedConnection.connect(**self._options)
        except psycopg.Error as error:
            # A server that turns us away, as it does at its limit of connections, is alive.
            return not isinstance(error, psycopg.errors.ConnectionTimeout)
        with closing(asking):
            try:
                found = asking.execute(
                    "SELECT 1 FROM pg_stat_activity WHERE pid = %s"
                    " AND wait_event_type IS DISTINCT FROM 'Client' AND state NOT LIKE 'idle%%'",
                    (session,),
                )
            except psycopg.Error:
                return not asking.broken  # Some hosts hide that view.
            return found.rowcount > 0


def reason_of(error: psycopg.Error) -> str:
    return one_line(error.diag.message_primary or str(error).partition("\n")[0], 300).rstrip(".")
