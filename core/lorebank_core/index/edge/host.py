"""The process that owns the embedded index, since Edge admits only one. It ends with its last client."""

import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn

import msgspec
from filelock import Timeout

from lorebank_core.index.edge import damage, wire
from lorebank_core.index.edge.shard_manager import ShardManager
from lorebank_core.index.protocol import LEASE_SECONDS, MOST_LOOKED_UP
from lorebank_core.system import local_socket
from lorebank_core.system.disk_room import is_full
from lorebank_core.system.local_service import Hello, Service, greet
from lorebank_core.system.memory import share_heaps
from lorebank_core.system.open_files import allow_many_open_files

log = logging.getLogger(__name__)

# If a new shard fails as the old one did, the fault is elsewhere, and is reported.
_BETWEEN_REBUILDS_SECONDS = 5.0
_PAGE_SIZE = 1000
_ERASING_SECONDS = 2.0
_REQUEST = msgspec.msgpack.Decoder(wire.Request)


class Host:
    """Serves the shard and the leases to clients over a socket."""

    def __init__(self, service: Service, dimensions: int) -> None:
        """Opens the shard. The service listens meanwhile, so that a client can resume a suspended host."""
        self._service = service
        self._folder = folder = service.folder
        self._no_rebuild_until = 0.0
        if (folder / damage.SHARD_FOLDER / damage.MARK).exists():
            self._no_rebuild_until = time.monotonic() + _BETWEEN_REBUILDS_SECONDS
        was_there = (folder / damage.SHARD_FOLDER).exists()
        try:
            self._shards = ShardManager(folder, dimensions)
        except BaseException as error:  # Edge raises nothing more specific, and its panics are no Exception.
            if was_there and not self._no_rebuild_until and not damage.has_external_cause(error, folder):
                self._end_for_rebuild(error)
            raise
        self._lock = threading.Lock()
        self._leases: dict[str, tuple[str, float]] = {}
        self._erasures: dict[str, int] = {}
        """Maps an erasure's id to the number of the compaction that finishes it."""

    def run(self) -> None:
        self._service.start(self._serve)
        while not self._service.unused.wait(1.0):
            self._guarded("Upkeep", self._shards.maintain)
        self._guarded("Closing", self._close)

    def _close(self) -> None:
        self._service.withdraw()
        self._shards.close()

    def _guarded(self, what: str, work: Callable[[], object]) -> wire.Answer:
        """Works on the shard. If that has gone or proves damaged, the next host answers instead."""
        self._end_if_displaced()
        try:
            return _answer(work())
        except BaseException as error:  # As above. The client reports it.
            if not is_full(self._folder):  # Clients try again and again, and the log is on that disk too.
                log.exception("%s failed", what)
            self._end_if_displaced()
            if damage.shows_damage(error, self._folder) and time.monotonic() >= self._no_rebuild_until:
                self._end_for_rebuild(error)
            return _answer(None, str(error) or type(error).__name__)

    def _end_if_displaced(self) -> None:
        """Ends at once if the folder is gone or replaced: closing would write into the next host's files."""
        if not (self._service.is_in_place() and self._shards.is_in_place()):
            log.warning("The index was deleted or replaced while in use")
            os._exit(0)

    def _end_for_rebuild(self, error: BaseException) -> NoReturn:
        log.warning("The index is damaged (%s) and will be rebuilt", error)
        damage.mark_damaged(self._folder / damage.SHARD_FOLDER)
        os._exit(0)

    def _serve(self, connection: socket.socket, hello: Hello) -> None:
        with self._service.used_by(hello.client):
            greet(connection)
            while True:
                request = _REQUEST.decode(local_socket.receive(connection))
                answer = self._guarded(type(request).__name__, partial(self._handle, request, hello.client))
                local_socket.send(connection, msgspec.msgpack.encode(answer))

    def _handle(self, request: wire.Request, client: str) -> object:
        if isinstance(request, wire.Lease):
            return self._lease(request.names, client)
        if isinstance(request, wire.Goodbye):
            return list(self._service.clients) == [client]
        if isinstance(request, wire.Apply):
            return self._shards.apply(request.changes, request.epoch)
        if isinstance(request, wire.Erase):
            if request.id not in self._erasures:
                self._erasures[request.id] = self._shards.erase(request.deletions)
            return self._shards.await_compaction(self._erasures[request.id], _ERASING_SECONDS)
        with self._shards.reading() as shard:
            if isinstance(request, wire.Page):
                return shard.page(request.where, request.fields, request.dense, request.offset, _PAGE_SIZE)
            if isinstance(request, wire.Count):
                return shard.count(request.where)
            points = (
                shard.page(request.look_up, None, False, None, MOST_LOOKED_UP)[0] if request.look_up else []
            )
            return {"searches": list(map(shard.candidates, request.searches)), "looked_up": points}

    def _lease(self, names: list[str], client: str) -> list[str]:
        """Replaces the client's leases with those of `names` that are free, and returns them."""
        now = time.monotonic()
        with self._lock:
            self._leases = {
                name: (holder, until)
                for name, (holder, until) in self._leases.items()
                if holder != client and holder in self._service.clients and until > now
            }
            granted = [name for name in names if name not in self._leases]
            self._leases |= dict.fromkeys(granted, (client, now + LEASE_SECONDS))
        return granted


def _answer(result: object, error: str | None = None) -> wire.Answer:
    return wire.Answer(msgspec.Raw(msgspec.msgpack.encode(result)), error)


def main(folder: Path, dimensions: int) -> None:
    os.umask(0o077)
    share_heaps()
    allow_many_open_files()
    sys.setswitchinterval(0.001)  # A search should not wait 5 ms for a write each time that it needs the GIL.
    logging.basicConfig(format="%(asctime)s %(message)s")
    try:
        service = Service(folder)
    except Timeout:
        return  # Another host has it.
    Host(service, dimensions).run()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
