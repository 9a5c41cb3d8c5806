"""Forks for each client, passes its signals on, and kills the fork if the client goes."""

import atexit
import ctypes
import fcntl
import gc
import importlib
import marshal
import os
import runpy
import select
import shutil
import signal
import socket
import struct
import sys
import tempfile
import threading
import traceback
import types
from contextlib import suppress
from pathlib import Path

CLIENT, MARKER = sys.argv[1:]
PYTHON, sys.executable = sys.executable, CLIENT
MODULES = [
    "chancezero.launch.api",
    "chancezero.launch.cli",
    "chancezero.launch.training.driver",
    "chancezero.learner.learner",
    "omegaconf",
    "ray.dag",
    "wandb",
]
LIBC = ctypes.CDLL(None)
PID_NAMESPACE, OTHER_NAMESPACES = 0x20000000, 0x40000000 | 0x04000000 | 0x20000  # net, UTS, mount


def fork_beside(client):
    """In its namespaces, if it is on one of the tests' pretend machines."""
    (pid,) = struct.unpack("i", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4))
    if Path(f"/proc/{pid}/ns/net").readlink() == Path("/proc/self/ns/net").readlink():
        return os.fork()
    with os.fdopen(os.pidfd_open(pid)) as there, os.fdopen(os.pidfd_open(os.getpid())) as here:
        enter(there, PID_NAMESPACE)  # which holds for children alone
        forked = None
        try:
            forked = os.fork()
        finally:
            if forked != 0:
                enter(here, PID_NAMESPACE)
        if forked == 0 and LIBC.setns(there.fileno(), OTHER_NAMESPACES):
            os._exit(1)
    return forked


def enter(process, namespaces):
    if LIBC.setns(process.fileno(), namespaces):
        raise OSError("cannot enter the namespace")


def serve():
    """Returns only in a fork, with its request."""
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(f"{CLIENT}.socket")
    listener.listen()
    print("ready", flush=True)
    forks = {}  # by a descriptor that can be read once the fork has ended: its id and its client
    while True:
        clients = {client: pid for pid, client in forks.values() if client.fileno() >= 0}
        ready = select.select([0, listener, *forks, *clients], [], [])[0][0]
        if ready == 0:
            for pid, _ in forks.values():
                os.kill(pid, signal.SIGKILL)
            shutil.rmtree(Path(CLIENT).parent)
            os._exit(0)
        elif ready is listener:
            client, _ = listener.accept()
            message, files, *_ = socket.recv_fds(client, 1 << 20, 64)
            try:
                pid = fork_beside(client) if message else None
            except OSError:  # the client has gone
                pid = None
            if pid == 0:
                for each in (listener, client, *clients):
                    each.close()
                for each in forks:
                    os.close(each)
                return marshal.loads(message), files
            if pid:
                forks[os.pidfd_open(pid)] = pid, client
            for each in files:
                os.close(each)
        elif ready in forks:
            pid, client = forks.pop(ready)
            os.close(ready)
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            with suppress(OSError), client:
                client.send(b"%d" % status)
        else:
            relayed = b""
            with suppress(OSError):
                relayed = ready.recv(1)
            os.kill(clients[ready], relayed[0] if relayed else signal.SIGKILL)
            if not relayed:
                ready.close()


def become(request, files):
    os.setsid()
    aside = [fcntl.fcntl(each, fcntl.F_DUPFD, max(request["files"]) + 1) for each in files]
    for each in files:
        os.close(each)
    for each, number in zip(aside, request["files"], strict=True):
        os.dup2(each, number)
        os.close(each)
    os.chdir(request["folder"])
    os.sched_setaffinity(0, request["cores"])
    signal.pthread_sigmask(signal.SIG_SETMASK, request["blocked"])

    environment = request["environment"]
    if mark := environment.get(MARKER):  # /proc shows the environment that the server began with
        LIBC.getenv.restype = ctypes.c_void_p
        ctypes.memmove(LIBC.getenv(MARKER.encode()), mark.encode(), len(mark))
    os.environ.clear()
    os.environ.update(environment)
    forget_the_servers_environment()
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))


def forget_the_servers_environment():
    from ray._private import utils, worker
    from wandb.sdk.data_types._private import MEDIA_TMP

    from chancezero.launch.clusters.ray_start import reread_environment

    reread_environment()
    worker.global_worker.original_visible_accelerator_ids = utils.get_visible_accelerator_ids()
    MEDIA_TMP.name = tempfile.mkdtemp()  # which W&B removes at exit
    tempfile.tempdir = None


def run(words):
    """As the interpreter takes them."""
    options = set()
    while words[0].startswith("-") and words[0] not in ("-m", "-c"):
        options.add(words.pop(0))
    if options - {"-P", "-u"}:
        os.execv(PYTHON, [PYTHON, *options, *words])
    if "-u" in options or os.environ.get("PYTHONUNBUFFERED"):
        sys.stdout.reconfigure(line_buffering=True)
    first, *rest = words
    if "-P" not in options:
        sys.path.insert(0, {"-m": str(Path.cwd()), "-c": ""}.get(first, str(Path(first).parent)))
    if first == "-m":
        sys.argv = rest
        sys.modules.pop(rest[0], None)
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif first == "-c":
        sys.argv, sys.modules["__main__"] = [first, *rest[1:]], types.ModuleType("__main__")
        exec(rest[0], vars(sys.modules["__main__"]))
    else:
        sys.argv = words
        runpy.run_path(first, run_name="__main__")


def status_of(words):
    try:
        run(words)
    except SystemExit as ending:
        if not isinstance(ending.code, str):
            return ending.code or 0
        print(ending.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    else:
        return 0
    return 1


gc.disable()
for module in MODULES:
    importlib.import_module(module)
# So that a busy machine cuts no upload short.
vars(sys.modules["chancezero.tracking.tracker"]).update(CLOSE_SECONDS=180, CONNECT_SECONDS=180)
gc.freeze()
gc.enable()
request, files = serve()
become(request, files)
status = status_of(request["words"])
threading._shutdown()
atexit._run_exitfuncs()
sys.stdout.flush()
os._exit(status)
