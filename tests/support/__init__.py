import os
import ssl
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
LOREBANK = str(Path(sys.executable).with_name("lorebank"))
SHARED_DATA = Path(os.environ.get("BENCHMARK_DATA", ROOT.parent / "shared" / "data"))
# For every HTTP client, each of which would spend longer on making its own than on its requests.
TLS = ssl.create_default_context()


def eventually(check, seconds=60):
    """Waits for `check` to return something true, and returns that."""
    started = time.monotonic()
    while not (result := check()):
        waited = time.monotonic() - started
        assert waited < seconds, f"still {result!r} after {seconds} s"
        # Ever less often, since a check such as a search takes the processor from what it waits for.
        time.sleep(min(0.05 + waited / 10, 0.5))
    return result


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def many_notes(count):
    return {
        f"notes/{n}.md": f"# Note {n}\n\nThe part zq{n}x is kept on shelf {n % 17}.\n" for n in range(count)
    }
