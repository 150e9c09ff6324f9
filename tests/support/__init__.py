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
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.05)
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
