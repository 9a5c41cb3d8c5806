"""Hands its arguments, environment and files to the server, and ends as the fork there does."""

import marshal
import os
import signal
import socket
import sys
from contextlib import suppress


def inherited_files():
    found = []
    for number in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
        with suppress(OSError):  # the listing's own
            os.fstat(number)
            found.append(number)
    return found


files = inherited_files()
server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
server.connect(f"{sys.argv[0]}.socket")
request = {
    "words": sys.argv[1:],
    "environment": dict(os.environ),
    "folder": os.getcwd(),  # noqa: PTH109
    "files": files,
    "cores": os.sched_getaffinity(0),
    "blocked": [int(number) for number in signal.pthread_sigmask(signal.SIG_BLOCK, [])],
}
socket.send_fds(server, [marshal.dumps(request)], files)
for relayed in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(relayed, lambda number, _: server.send(bytes([number])))

status = int(server.recv(16))
if status < 0:
    with suppress(OSError):  # SIGKILL has no handler to reset
        signal.signal(-status, signal.SIG_DFL)
    os.kill(os.getpid(), -status)
os._exit(status & 255)
