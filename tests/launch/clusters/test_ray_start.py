"""Embedded Ray, for real. Each driver is a process of its own, as Ray's state is global."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support.faults import signal_all
from support.network import GATEWAY, LAN_ADDRESS, run_watched
from support.processes import PATIENCE, MarkedProcesses
from support.warm import warm_python

from chancezero.launch.clusters.cleanup import LOG_BYTES, LOG_NAME, save_logs

PRELUDE = """
import os, signal, sys, time
from pathlib import Path

import ray  # Before embedded_ray has had any say, as in a user's program.

from chancezero.hardware import Resources
from chancezero.launch.clusters.ray_start import embedded_ray

@ray.remote
class Actor:
    def run(self, function):
        return function()

def ask(actor, function):
    return ray.get(actor.run.remote(function), timeout=30)

def ray_folder():
    return Path(ray.nodes()[0]["RayletSocketName"]).parents[3]

ONE_CORE = Resources(cpus=1, gpus=0)
"""

# Reports its folder, then waits for a signal or a line, and calls its actor once more.
WAITING_DRIVER = """
stops = []
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, lambda number, frame: stops.append(signal.Signals(number).name))
with embedded_ray(ONE_CORE, Path("logs")):
    actor = Actor.remote()
    ask(actor, lambda: print("said by the actor", flush=True))
    print(ray_folder(), ask(actor, os.getpid), flush=True)
    sys.stdin.readline()
    time.sleep(0.5)  # For a signal that reached Ray to do its harm.
    print(*sorted(stops), ask(actor, lambda: "saved"))
"""


def program(body: str, python: str = sys.executable) -> list[str]:
    return [python, "-c", PRELUDE + textwrap.dedent(body)]


def run(body: str, cwd: Path, python: str = sys.executable) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        program(body, python), capture_output=True, text=True, timeout=PATIENCE, cwd=cwd
    )
    assert done.returncode == 0, done.stderr
    return done


class WaitingDriver:
    def __init__(self, cwd: Path) -> None:
        self.process = subprocess.Popen(
            program(WAITING_DRIVER),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=cwd,
            start_new_session=True,
        )
        assert self.process.stdout is not None
        folder, actor = self.process.stdout.readline().split()
        self.folder, self.actor_pid = Path(folder), int(actor)

    def finish(self) -> str:
        output, _ = self.process.communicate("\n", timeout=60)
        return output.strip()


def test_ray_stays_on_loopback(tmp_path: Path) -> None:
    body = f"""
    os.environ.update(RAY_ADDRESS="{GATEWAY}:6379", RAY_REDIS_ADDRESS="{GATEWAY}:6379")
    with embedded_ray(ONE_CORE):
        actor = Actor.remote()
        print(len(ask(actor, lambda: bytes(5 << 20))))  # Through the object store.
        print(ray.get(ray.remote(lambda: ray.util.get_node_ip_address()).remote(), timeout=30))
    """
    watched = run_watched(program(body), timeout=90, cwd=tmp_path)
    assert watched.process.stdout.split() == [str(5 << 20), "127.0.0.1"], watched.process.stderr
    assert watched.loopback_calls > 10
    assert watched.leaks == []


def test_the_watch_sees_each_kind_of_leak() -> None:
    leaky = f"""
from socket import *
server = create_server(("0.0.0.0", 7000))
create_connection(("{LAN_ADDRESS}", 7000))
create_connection(("127.0.0.1", 7000))
socket(AF_INET, SOCK_DGRAM).connect(("127.0.0.1", 53))
socket(AF_INET, SOCK_DGRAM).sendto(b"hello", ("{GATEWAY}", 7000))
"""
    watched = run_watched([sys.executable, "-c", leaky], timeout=30)
    assert watched.loopback_calls == 1
    assert watched.leaks == [
        "bind 0.0.0.0:7000",
        f"connect {LAN_ADDRESS}:7000",
        "connect 127.0.0.1:53",
        "packets sent",
    ]


def test_two_starts_in_one_process_leave_no_trace(
    tmp_path: Path, processes: MarkedProcesses
) -> None:
    body = """
    import logging, psutil

    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
        return dict(os.environ), handlers, blocked, logging.getLogger("ray").level

    stops = []
    signal.signal(signal.SIGTERM, lambda *_: stops.append(True))
    os.environ.update(RAY_ADDRESS="auto", OMP_NUM_THREADS="7")
    before = state()
    for cpus in (1, 2):
        with embedded_ray(Resources(cpus, gpus=0)):
            assert ray.cluster_resources()["CPU"] == cpus
            actor = Actor.remote()
            assert ask(actor, lambda: os.environ["OMP_NUM_THREADS"]) == "1"
            signal.raise_signal(signal.SIGTERM)
            folder = ray_folder()
            assert folder.stat().st_mode & 0o077 == 0
            try:
                ask(actor, lambda: os._exit(1))  # Ray would announce this on standard output.
            except ray.exceptions.RayActorError:
                time.sleep(0.3)
        assert state() == before
        assert not ray.is_initialized() and not folder.exists()
        assert psutil.Process().children() == []
        signal.raise_signal(signal.SIGTERM)
        assert len(stops) == 2 * cpus
    """
    done = run(body, tmp_path)
    assert (done.stdout, done.stderr) == ("", "")
    assert list(Path.home().iterdir()) == list(tmp_path.iterdir()) == []
    assert processes.leftovers() == []


def test_a_running_ray_is_used_and_left_running(tmp_path: Path) -> None:
    body = """
    with embedded_ray(ONE_CORE):
        kept = ray.put("still here")
        with embedded_ray(Resources(cpus=2, gpus=0)):
            print(ray.cluster_resources()["CPU"])
        print(ray.get(kept, timeout=30))
    """
    assert run(body, tmp_path, warm_python()).stdout == "1.0\nstill here\n"


def test_an_error_in_the_block_stops_ray_despite_a_long_tmpdir(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, processes: MarkedProcesses
) -> None:
    too_long = tmp_path / ("x" * 100)
    too_long.mkdir()
    monkeypatch.setenv("TMPDIR", str(too_long))
    body = """
    try:
        with embedded_ray(ONE_CORE):
            folder = ray_folder()
            raise KeyError
    except KeyError:
        print(ray.is_initialized(), folder.exists())
    """
    assert run(body, tmp_path, warm_python()).stdout == "False False\n"
    assert processes.leftovers() == []


def test_a_client_without_the_token_is_refused(tmp_path: Path) -> None:
    body = """
    import subprocess
    with embedded_ray(ONE_CORE):
        address = ray.get_runtime_context().gcs_address
        client = f"import ray; ray._raylet.GcsClient(address={address!r}).internal_kv_get(b'k')"
        stranger = os.environ | {"RAY_AUTH_MODE": "disabled"}
        sys.stdout.buffer.write(
            subprocess.run([sys.executable, "-c", client], env=stranger, capture_output=True).stderr
        )
    """
    assert "AuthenticationError" in run(body, tmp_path).stdout


def test_actors_answer_after_signals_to_every_process(
    tmp_path: Path, processes: MarkedProcesses
) -> None:
    driver = WaitingDriver(tmp_path)
    everyone = processes.alive()
    assert driver.actor_pid in [process.pid for process in everyone]
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal_all(everyone, number)
    assert driver.finish() == "SIGHUP SIGINT SIGTERM saved"
    assert "said by the actor" in (tmp_path / "logs" / LOG_NAME).read_text()
    assert processes.leftovers() == []


def test_kill_9_clears_up_that_run_and_spares_another(
    tmp_path: Path, processes: MarkedProcesses
) -> None:
    doomed = WaitingDriver(tmp_path)
    its_processes = processes.alive()
    assert doomed.actor_pid in [process.pid for process in its_processes]
    (tmp_path / "other").mkdir()
    other = WaitingDriver(tmp_path / "other")

    os.kill(doomed.actor_pid, signal.SIGSTOP)  # A hung actor does not notice that Ray has gone.
    os.killpg(doomed.process.pid, signal.SIGKILL)
    doomed.process.communicate()

    assert other.finish() == "saved"
    assert processes.leftovers() == []
    assert not doomed.folder.exists()
    assert "said by the actor" in (tmp_path / "logs" / LOG_NAME).read_text()


def test_saved_logs_are_bounded_and_keep_the_end_of_errors(tmp_path: Path) -> None:
    (tmp_path / "worker.err").write_text("noise\n" * LOG_BYTES + "the cause")
    for index in range(40):
        (tmp_path / f"{index}.out").write_bytes(bytes(100_000))
    save_logs(tmp_path, tmp_path / "kept")
    saved = (tmp_path / "kept" / LOG_NAME).read_bytes()
    assert len(saved) == LOG_BYTES
    assert b"the cause" in saved
