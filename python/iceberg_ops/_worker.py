"""The process through which the native programs run Python.

It talks to its parent over file descriptor 3, with one JSON object on each line.
"""

from __future__ import annotations

import json
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from types import FrameType

from iceberg_ops._catalogs import Catalogs
from iceberg_ops._code_host import USER_CODE_OPERATIONS, CodeHost
from iceberg_ops._errors import describe
from reble._bridge import Message

_PARENT_DESCRIPTOR = 3


class _Worker:
    def __init__(self, parent: socket.socket) -> None:
        self._parent = parent
        self._lines = parent.makefile("rb")
        self._host = CodeHost(Catalogs())
        # A revision may use `ctx` from several threads.
        self._one_call_at_a_time = threading.RLock()
        self._in_user_code = False
        self._awaiting_reply = False
        self._interrupt_due = False

    def work(self) -> None:
        while (request := self._receive()) is not None:
            try:
                self._in_user_code = request["op"] in USER_CODE_OPERATIONS
                reply = self._host.answer(request, self._serve)
                self._in_user_code = False
            except KeyboardInterrupt as interrupt:
                self._in_user_code = False
                reply = {"error": describe(interrupt)}
            self._send(reply)

    def on_signal(self, number: int, frame: FrameType | None) -> None:
        """Only the user's code is interrupted. The parent decides when the worker ends."""
        if self._awaiting_reply:
            # Leaving now would leave the reply to be taken for the next message.
            self._interrupt_due = True
        elif self._in_user_code:
            raise KeyboardInterrupt

    def _serve(self, call: Message) -> Message:
        with self._one_call_at_a_time:
            self._awaiting_reply = True
            try:
                self._send(call)
                # The core may need the catalog in order to answer.
                while (message := self._receive()) is not None and "op" in message:
                    self._send(self._host.answer(message, self._serve))
            finally:
                self._awaiting_reply = False
            interrupted, self._interrupt_due = self._interrupt_due, False
        if message is None:
            # The parent died, and its lease with it, so no more of the revision may run.
            _flush_output()
            os._exit(1)
        if interrupted:
            raise KeyboardInterrupt
        return message

    def _receive(self) -> Message | None:
        try:
            line = self._lines.readline()
        except ConnectionError:
            return None
        return json.loads(line) if line.endswith(b"\n") else None

    def _send(self, message: Message) -> None:
        _flush_output()
        line = json.dumps(message).encode() + b"\n"
        # If the parent is gone, the next read says so.
        with suppress(ConnectionError):
            self._parent.sendall(line)


def _flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()


def main() -> None:
    # On a conda Python this fails once PyPI's PyArrow has bound the system's older libstdc++.
    with suppress(ImportError):
        import sqlite3  # noqa: F401
    # A process that a revision starts must not hold the parent's socket open.
    os.set_inheritable(_PARENT_DESCRIPTOR, False)
    with socket.socket(fileno=_PARENT_DESCRIPTOR) as parent:
        worker = _Worker(parent)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, worker.on_signal)
        worker.work()
