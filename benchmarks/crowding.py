"""One project's searches on a gateway, while another sends the largest batch and file that are allowed and
1,000 sockets idle. It needs no outside data: `python -m benchmarks.crowding`."""

import json
import os
import re
import resource
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from random import Random

import click
import httpx
from mcp import MCPError

from benchmarks.measuring import peak_memory, spread_of, until
from tests.support import ROOT, write
from tests.support.clients import connect
from tests.support.processes import gateway

IDLE_SOCKETS = 1000
BATCHES = {1000: 8300, 83: 100_000}
"""By the number of records, the characters of each: the two extremes that fill a request of 8 MiB."""
FILE_BYTES = (10 << 20) - 1000

_SEARCHES_A_SECOND = 5
_SEARCHES_TO_A_WRITE = 25
_QUIET_SECONDS = 20
_CALLERS = 32
_LULL_SECONDS = 10


class Prose:
    """Words at the frequencies that our docs have them, in an order that never repeats."""

    def __init__(self):
        docs = " ".join(path.read_text() for path in sorted(ROOT.glob("docs/*.md")))
        self._words = re.findall(r"\b[a-z]{1,14}\b", docs)
        self._random = Random(0)

    def sentence(self) -> str:
        return " ".join(self._random.choices(self._words, k=self._random.randint(6, 20))).capitalize() + "."

    def paragraph(self) -> str:
        return " ".join(self.sentence() for _ in range(self._random.randint(3, 9)))

    def section(self) -> str:
        heading = f"{'#' * self._random.randint(2, 3)} {self.sentence()[:40]}"
        items = "\n".join(f"- {self.sentence()}" for _ in range(self._random.randint(2, 5)))
        code = f"```\n{self.sentence()}\n```"
        return "\n\n".join([heading, self.paragraph(), self._random.choice([items, code, self.paragraph()])])

    def text(self, characters: int, make_part) -> str:
        parts, size = [], 0
        while size < characters:
            parts.append(f"{make_part()}\n\n")
            size += len(parts[-1])
        return "".join(parts)[:characters]


class IdleSockets:
    """Connections that send nothing. Those that the gateway closes are opened again."""

    def __init__(self, url: str):
        address = httpx.URL(url)
        self._address = (address.host, address.port)
        self._open = []
        self.opened = 0

    def top_up(self) -> None:
        self._open = [each for each in self._open if _stays_open(each)]
        while len(self._open) < IDLE_SOCKETS:
            self._open.append(connection := socket.create_connection(self._address))
            connection.setblocking(False)
            self.opened += 1

    def close(self) -> None:
        for connection in self._open:
            connection.close()


def measure(folder: Path, records: int, window: float | None = None) -> dict:
    """Times are in milliseconds, but for `seconds`. Memory is in MB."""
    prose, projects, memory = Prose(), folder / "projects", {}
    notes = {f"calm/memory-bank/{n}.md": prose.text(3000, prose.section) for n in range(20)}
    write(projects, notes | {"busy/memory-bank/first.md": prose.section()})
    # All is made beforehand, so that making it does not delay the calls that are timed.
    large_file = write(folder, {"large.md": prose.text(FILE_BYTES, prose.section)}) / "large.md"
    request = _batch_request(prose, records, BATCHES[records])
    arguments = (projects, "--data-dir", folder / "data")
    # The pool is left last: a batch that outlasts the window ends with the gateway.
    with ThreadPoolExecutor(2) as threads, ExitStack() as stack:
        stack.enter_context(peak_memory(memory))
        url = stack.enter_context(gateway(*arguments, env={"LOREBANK_CONFIG": os.devnull}))
        agent = stack.enter_context(connect(f"{url}/mcp?project=calm"))
        agent.call("memory_batch_write", memories=[{"content": prose.paragraph()} for _ in range(100)])
        until(lambda: _is_embedded(url), pause=0.5)
        quiet = _neighbour(agent, prose, lambda elapsed: elapsed > _QUIET_SECONDS)

        # Only now, so that the gateway has the limit that it would have had.
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(4 * IDLE_SOCKETS, most_files), most_files))
        sockets = stack.enter_context(closing(IdleSockets(url)))
        sockets.top_up()
        large_file.rename(projects / "busy/memory-bank/large.md")
        sending = threads.submit(_send_batch, url, request)
        waiting = threads.submit(_await_end, url, folder / "data", sockets, sending, window)
        crowded = _neighbour(agent, prose, lambda _: waiting.done())
        outcome = waiting.result()
    return {"quiet": quiet, "crowded": crowded, **outcome, **memory}


def _batch_request(prose: Prose, count: int, size: int) -> bytes:
    memories = [{"content": prose.text(size, prose.paragraph)} for _ in range(count)]
    call = {"name": "memory_batch_write", "arguments": {"memories": memories, "project": "busy"}}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).encode()


def _send_batch(url: str, request: bytes) -> float:
    """Returns the milliseconds until its reply."""
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    started = time.perf_counter()
    reply = httpx.post(f"{url}/mcp", content=request, headers=headers, trust_env=False, timeout=None)
    if '"isError":false' not in reply.text:
        raise RuntimeError(f"The batch was refused: {reply.text[:500]}")
    return 1000 * (time.perf_counter() - started)


def _await_end(url: str, data_dir: Path, sockets: IdleSockets, sending, window: float | None) -> dict:
    """Keeps the sockets open until all is embedded and the index is compacted, or the window has passed."""
    started = busy_at = now = time.perf_counter()
    while now - busy_at < _LULL_SECONDS and (window is None or now - started < window):
        time.sleep(2)
        sockets.top_up()
        now = time.perf_counter()
        is_compacting = any(data_dir.glob("index/*/shard.*"))
        if not (sending.done() and sending.result() and _is_embedded(url)) or is_compacting:
            busy_at = now
    return {
        "batch_reply": sending.result() if sending.done() else None,
        "seconds": now - started,
        "is_finished": now - busy_at >= _LULL_SECONDS,
        "sockets_opened": sockets.opened,
    }


def _is_embedded(url: str) -> bool:
    state = httpx.get(f"{url}/ready", trust_env=False, timeout=None).json()
    if state["failed"]:
        raise RuntimeError("A file failed to index, so the load is not the one that is meant.")
    return state["status"] == "ready" and not state["pending"]


def _neighbour(agent, prose: Prose, is_over) -> dict:
    """Calls fall due at a fixed rate, and are timed from then. A caller that waited for each answer would
    count a long stall as one slow search."""
    searches, writes, started = [], [], time.perf_counter()
    with ThreadPoolExecutor(_CALLERS) as threads:
        while not is_over(time.perf_counter() - started):
            due = started + len(searches) / _SEARCHES_A_SECOND
            time.sleep(max(due - time.perf_counter(), 0))
            searches.append(threads.submit(_timed, agent, due, "search_memory_bank", query=prose.sentence()))
            if len(searches) % _SEARCHES_TO_A_WRITE == 1:
                writes.append(threads.submit(_timed, agent, due, "memory_write", content=prose.paragraph()))
    return {"searches": _summary(searches), "writes": _summary(writes)}


def _timed(agent, due: float, tool: str, **arguments) -> tuple[float, str | None]:
    """The seconds since a call was due, and why it failed if it did."""
    try:
        answer = agent.attempt(tool, **arguments)
        has_failed = answer.is_error or ("query" in arguments and not answer.sources)
        failure = answer.text if has_failed else None
    except MCPError as error:
        failure = str(error)
    return time.perf_counter() - due, failure


def _summary(calls: list) -> dict:
    times, failures = zip(*(call.result() for call in calls), strict=True)
    failures = [each for each in failures if each is not None]
    summary = {"count": len(times), "failed": len(failures), **spread_of(times), "max": 1000 * max(times)}
    return summary | {"first_failure": failures[0][:300]} if failures else summary


def _stays_open(connection: socket.socket) -> bool:
    """Closes our end if the gateway has answered or closed its own."""
    try:
        connection.recv(1)
    except BlockingIOError:
        return True
    except ConnectionError:
        pass
    connection.close()
    return False


@click.command()
@click.option(
    "--seconds", type=click.FloatRange(10), help="Stop after this long, even if not all is embedded."
)
@click.option("--records", type=click.Choice(list(BATCHES)), default=1000, help="How many the batch has.")
def main(seconds, records):
    """Measure one project's searches while another project crowds the gateway."""
    with tempfile.TemporaryDirectory(prefix="lorebank-crowding-", ignore_cleanup_errors=True) as folder:
        click.echo(json.dumps(measure(Path(folder), records, seconds), indent=1))


if __name__ == "__main__":
    main()
