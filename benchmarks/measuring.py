"""Clocks and gauges."""

import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median, quantiles

import psutil

from tests.support import LOREBANK
from tests.support.clients import stdio

_INPUTS_PER_TURN = 10
_EMPTY_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("empty", log_level="ERROR")
@server.tool(structured_output=False)
async def nothing() -> str:
    return ""
server.run()
"""


def seconds(action) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def latencies(action, inputs) -> dict[str, float]:
    """In milliseconds."""
    return spread_of([seconds(lambda each=each: action(each)) for each in inputs])


def in_turns(actions: dict, inputs: list) -> dict[str, list]:
    """Each action's results for all the inputs. They take turns, so that the machine's drift cancels."""
    results = {name: [] for name in actions}
    for at in range(0, len(inputs), _INPUTS_PER_TURN):
        for name, action in actions.items():
            results[name] += map(action, inputs[at : at + _INPUTS_PER_TURN])
    return results


def timed(action):
    """The action, giving its time in seconds and its result."""

    def run(argument):
        started = time.perf_counter()
        result = action(argument)
        return time.perf_counter() - started, result

    return run


@contextmanager
def running_product(opening, result: dict):
    """Enters a product's context, beside others'. `rss` is its peak until then, or its size at the end."""
    earlier = children()
    with ExitStack() as stack:
        with peak_memory(result):
            product = stack.enter_context(opening)
        own = children() - earlier
        yield product
        own |= {
            child for process in own if process.is_running() for child in process.children(recursive=True)
        }
        at_end = total_over_children(lambda process: process.memory_info().rss, children() - own)
        result["rss"] = max(result.get("rss", 0), at_end / 1e6)


def spread_of(times: list[float]) -> dict[str, float]:
    return {"p50": 1000 * median(times), "p95": 1000 * quantiles(times, n=20, method="inclusive")[-1]}


def until(check, pause=0.02, limit=1800) -> float:
    started = time.perf_counter()
    while not check():
        if time.perf_counter() - started > limit:
            raise TimeoutError(f"nothing after {limit} s")
        time.sleep(pause)
    return time.perf_counter() - started


def edit_delay(files: list[Path], finds) -> float:
    """The median time from appending a section to a file until a search finds it."""
    delays = []
    for number, file in enumerate(files):
        time.sleep(1)
        with file.open("a") as text:
            text.write(
                f"\n\n## Added\n\nThe new code word is zq{number}marker, as of today's edit to this page.\n"
            )
        delays.append(until(lambda number=number: finds(f"zq{number}marker"), limit=60))
    return median(delays)


def spawn_time(start) -> float:
    """From starting a server until it has listed its tools."""
    started = time.perf_counter()
    with start() as agent:
        agent.tools()
        return time.perf_counter() - started


def children() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


def total_over_children(gauge, but=frozenset()) -> float:
    total = 0
    for process in children() - but:
        with suppress(psutil.Error):
            # Between fork and exec, a child shows its parent's memory as its own.
            parent = process.parent()
            if (
                parent is None
                or parent.pid == os.getpid()
                or process.cmdline() != parent.cmdline()
                or _is_old(process)
            ):
                total += gauge(process)
    return total


def _is_old(process) -> bool:
    return time.time() - process.create_time() > 2


@contextmanager
def peak_memory(result: dict):
    """Sets `rss` to the highest sum, in MB, over the processes that this one starts meanwhile; and `private`
    to the same without the pages of mapped files."""
    done, earlier = threading.Event(), children()

    def watch():
        while not done.wait(0.25):
            rss = total_over_children(lambda process: process.memory_info().rss, earlier)
            mapped = total_over_children(lambda process: process.memory_info().shared, earlier)
            for name, size in (("rss", rss), ("private", rss - mapped)):
                result[name] = max(result.get(name, 0), size / 1e6)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def disk_megabytes(folder: Path) -> float:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_blocks * 512
    return total / 1e6


def empty_server():
    """The SDK's server with one tool, `nothing`."""
    return stdio("-c", _EMPTY_SERVER, command=sys.executable)


def lorebank(data_dir: Path, *arguments):
    # In a container PWD names the client's folder, and this repository would then be indexed as well.
    return stdio(*arguments, "--data-dir", data_dir, env={"LOREBANK_CONFIG": os.devnull, "PWD": "/"}, cwd="/")


def lorebank_in(folder: Path, data_dir: Path):
    """As a client that works in this repository starts it."""
    return stdio(
        folder, "--data-dir", data_dir, env={"LOREBANK_CONFIG": os.devnull, "PWD": str(folder)}, cwd=folder
    )


def run_lorebank(data_dir: Path, *arguments) -> None:
    subprocess.run([LOREBANK, *map(str, arguments), "--data-dir", data_dir], check=True, capture_output=True)
