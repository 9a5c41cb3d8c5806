"""Calls from self-play to its node's inference actor, over a local socket.

A Ray call takes a millisecond of Python, in which a GPU would value thousands of leaves.
"""

import os
import secrets
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from typing import NamedTuple

from chancezero.actors.inference import Answer, Request

_RETRY_SECONDS = 0.1
_BROKEN = (OSError, EOFError, AuthenticationError)


class Address(NamedTuple):
    socket: str
    key: bytes


def serve(answer: Callable[[Request], Answer | None]) -> Address:
    """Answers those who have the address's key, with a thread for each. None hangs up."""

    def converse(channel: "Connection[Answer, Request]") -> None:
        with suppress(*_BROKEN), channel:
            while found := answer(channel.recv()):
                channel.send(found)

    def accept() -> None:
        while True:
            with suppress(*_BROKEN):
                channel = listener.accept()
                threading.Thread(target=converse, args=[channel], daemon=True).start()

    # Linux's abstract sockets leave no file behind when their process is killed.
    name = f"\0chancezero-{secrets.token_hex(8)}" if sys.platform == "linux" else None
    key = secrets.token_bytes(32)
    listener = Listener(name, "AF_UNIX", backlog=128, authkey=key)
    threading.Thread(target=accept, daemon=True).start()
    return Address(os.fsdecode(listener.address), key)


class InferenceLink:
    """For one thread. A request is made again until some inference actor answers it."""

    def __init__(self) -> None:
        self.address: Address | None = None
        self._connected: Address | None = None
        self._channel: Connection[Request, Answer]

    def __call__(self, request: Request) -> Answer:
        while True:
            if address := self.address:
                with suppress(*_BROKEN):
                    if address != self._connected:
                        self._channel = Client(address.socket, authkey=address.key)
                        self._connected = address
                    self._channel.send(request)
                    return self._channel.recv()
            self._connected = None
            time.sleep(_RETRY_SECONDS)
