"""Turning Ctrl-C and SIGTERM into a request to stop, so that a job can save first."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from types import FrameType

from chancezero.errors import end_for_signal

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass
class StopRequest:
    signal_number: int | None = None

    def __bool__(self) -> bool:
        return self.signal_number is not None

    def take_effect(self) -> None:
        end_for_signal(self.signal_number)


@contextmanager
def deferred_signals() -> Iterator[StopRequest]:
    """The block polls the request and winds down. The signal then takes effect, as
    KeyboardInterrupt or as SystemExit with the shell's status for it.

    Repeats change nothing: `make` and `timeout` deliver one signal twice.
    """
    request = StopRequest()

    def note(number: int, _: FrameType | None) -> None:
        request.signal_number = request.signal_number or number

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                previous = signal.getsignal(number)
                if number == signal.SIGHUP and previous == signal.SIG_IGN:  # under nohup
                    continue
                restore.callback(signal.signal, number, previous or signal.SIG_DFL)
                signal.signal(number, note)
        yield request
    request.take_effect()


@contextmanager
def shielded_children() -> Iterator[None]:
    """Processes started in the block, and their descendants, never get a request to stop.

    systemd and Slurm signal every process of a job at once, and the driver needs the others in
    order to save. A blocked signal stays blocked across `exec`, and when a handler is installed.
    """
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
