"""The process that a test starts in order to get a copy from the fork server. It imports next to nothing.

It hands over its streams, folder and environment, passes on signals, and ends as the copy does.
"""

import contextlib
import marshal
import os
import signal
import socket
import sys

_PASSED_ON = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}


def main(address):
    signal.pthread_sigmask(signal.SIG_BLOCK, _PASSED_ON)
    env, line = dict(os.environ), []
    while (name := f"FORK_WORD_{len(line)}") in env:
        line.append(env.pop(name))
    server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    server.connect(address)
    socket.send_fds(server, [marshal.dumps((line, env, os.getcwd(), os.umask(0)))], [0, 1, 2])
    os.closerange(0, 2)  # So that a pipe closes when the copy closes it.
    pid = int(server.recv(32))

    def pass_on(number, _):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)

    for number in _PASSED_ON:
        signal.signal(number, pass_on)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _PASSED_ON)
    status = int(server.recv(32))
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status)


if __name__ == "__main__":
    main(sys.argv[1])
