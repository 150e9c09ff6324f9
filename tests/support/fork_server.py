"""A process that imports Lorebank once, and forks a copy of itself for each command line that it is sent.

`forks.py` says why, and starts it. It ends, with all its copies, when its input does.
"""

import contextlib
import ctypes
import gc
import marshal
import os
import pkgutil
import runpy
import selectors
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path

_PACKAGES = ("lorebank_core", "lorebank_indexer", "lorebank_worker", "lorebank_server", "lorebank_cli")
_IMPORTED_ON_USE = (
    "fastembed",
    "numpy.ma",
    "rich.progress",
    "anyio._backends._asyncio",
    "httpcore",
    "uvicorn.config",
)
_SCRIPTS = ("lorebank_core.index.edge.host", "lorebank_cli.resident.process")
_HANDLE = str(Path(__file__).with_name("fork_handle.py"))
_kept = []


def through_handle(address, line, env):
    """The command line and the environment with which to have the server at `address` run `line`."""
    # Not as arguments, so that a search of the processes for them finds only the copy.
    words = {f"FORK_WORD_{number}": word for number, word in enumerate(line)}
    return [sys.executable, "-IS", _HANDLE, address], {**env, **words}


def forking_services(address_for):
    """A `subprocess.Popen` that has the resident and the index's host forked, if `address_for` gives one."""

    class Popen(subprocess.Popen):
        def __init__(self, args, *others, **options):
            is_service = isinstance(args, list) and args[1:3] == ["-P", "-m"] and args[3] in _SCRIPTS
            if is_service and (address := address_for()):
                args, options["env"] = through_handle(address, args, options.get("env") or os.environ)
            super().__init__(args, *others, **options)

    return Popen


def _import_everything(model_cache):
    gc.disable()
    import_module("lorebank_core.embedding.model_files").switch_off_telemetry()
    for package in _PACKAGES:
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            import_module(module.name)
    for name in _IMPORTED_ON_USE:
        import_module(name)
    for name in _SCRIPTS:
        sys.modules.pop(name, None)  # An earlier release may lack one.
    if model_cache:  # A process shares a model among its users, so a copy finds this one loaded.
        _kept.append(import_module("lorebank_core.embedding.minilm").MiniLM(Path(model_cache)))
        _kept[0].load()
        _copy_empty_shards(_kept[0].dimensions)
    gc.freeze()  # Or each copy's collector would touch, and so copy, every page.
    gc.enable()


def _copy_empty_shards(dimensions):
    """Has each new index start from a copy of one empty shard, since making one takes far longer."""
    shard = import_module("lorebank_core.index.edge.shard").Shard
    create, empty = shard.create, Path("empty-shard").resolve()

    def copy(folder, *arguments, **options):
        # On another disk, as on the small ones of the tests of a full disk, a shard may be made differently.
        if arguments != (dimensions,) or options or folder.parent.stat().st_dev != empty.stat().st_dev:
            create(folder, *arguments, **options)
        else:
            subprocess.run([cp, "-R", "--sparse=always", empty, folder], check=True)

    cp, umask = shutil.which("cp", path=os.defpath), os.umask(0)  # Each copy applies its own umask.
    create(empty, dimensions)
    os.umask(umask)
    shard.create = staticmethod(copy)


def _serve(listener):
    """Returns in each copy, with its request and its streams."""
    selector, handles = selectors.DefaultSelector(), {}
    endings, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    for each in (sys.stdin, listener, endings):
        selector.register(each, selectors.EVENT_READ)
    os.write(1, b"ready\n")
    while True:
        [(event, _), *_] = selector.select()
        if event.fileobj is listener:
            handle, _ = listener.accept()
            request, streams, _, _ = socket.recv_fds(handle, 1 << 20, 3)
            if not (pid := os.fork()):
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                _tell(handle, os.getpid())
                for each in (selector, listener, endings, waker, handle, *handles.values()):
                    each.close()
                return request, streams
            for stream in streams:
                os.close(stream)
            handles[pid] = handle
            selector.register(handle, selectors.EVENT_READ, pid)
        elif event.fileobj is endings:
            endings.recv(4096)
            while handles and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with handles.pop(ended[0]) as handle, contextlib.suppress(KeyError):
                    _tell(handle, os.waitstatus_to_exitcode(ended[1]))
                    selector.unregister(handle)
        elif event.fileobj is sys.stdin:
            for pid in handles:
                os.kill(pid, signal.SIGKILL)
            os._exit(0)
        else:  # A handle was killed.
            selector.unregister(event.fileobj)
            os.kill(event.data, signal.SIGKILL)


def _tell(handle, number):
    with contextlib.suppress(OSError):
        handle.send(b"%d" % number)


def _become(request, streams):
    """Takes on all that a process inherits from the one that starts it, and returns its command line."""
    line, env, folder, umask = marshal.loads(request)
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    # What `ps` shows is the memory that held the server's own arguments. Its bounds are fields 48 and 49.
    start, end = map(int, Path("/proc/self/stat").read_text().rpartition(")")[2].split()[45:47])
    size = end - start
    ctypes.memmove(start, os.fsencode("\0".join(line))[: size - 1].ljust(size, b"\0"), size)
    return line


def _run(line):
    sys.orig_argv = line
    if line[1:3] == ["-P", "-m"]:
        sys.argv = line[3:]
        runpy.run_module(line[3], run_name="__main__")
    else:
        sys.argv = line[1:]
        import_module("lorebank_cli.launch").main()


def main(address, model_cache):
    _import_everything(model_cache)
    subprocess.Popen = forking_services(lambda: address)
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(address)
    listener.listen()
    request, streams = _serve(listener)
    try:
        _run(_become(request, streams))
    except Exception:  # noqa: BLE001 - as the interpreter would, but without its slow clearing up
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:3])
