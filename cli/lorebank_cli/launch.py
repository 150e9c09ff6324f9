"""The process's entry point: what must be set before anything is imported, and how the process ends."""

import gc
import io
import os
import sys

from lorebank_cli.quick_hook import QuickHook

# Imports make many objects and no garbage; the default of 700 spends a fifth of start-up looking for some.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
# A search takes the GIL many times, and during indexing should not wait 5 ms for each.
_SWITCH_SECONDS = 0.001


def main() -> None:
    _use_utf8()
    hook = QuickHook() if sys.argv[1:2] == ["hook"] else None
    status = 0
    if not (hook and hook.is_answered()):
        tune_interpreter()
        from lorebank_cli.main import run

        status = run(hook)
    # All is closed by now. A normal exit would wait for the thread that reads stdin, and can crash
    # while another is inside the model.
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:  # The reader may have gone, as with `| head`.
        os._exit(status)


def tune_interpreter() -> None:
    # Our products of matrices are small: more threads would only spin, and each takes memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Looking for plugins reads every installed package's metadata, and they would be shown our secrets.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "true")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.setswitchinterval(_SWITCH_SECONDS)


def _use_utf8() -> None:
    """Restarts in UTF-8 mode under an ASCII locale, where no name or query with an accent could be read."""
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "PYTHONUTF8": "1"})
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
