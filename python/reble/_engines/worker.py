"""Serves the core over file descriptor 3, with one JSON object on each line.

A line starts with its request's number. Each request is worked on in a thread of its own, and so
the first thread can cancel them on a signal, or when the core has died.
"""

from __future__ import annotations

import json
import os
import select
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from reble._bridge import Message
from reble._engines.failure import Failure
from reble._needs import require_dialect, require_spark
from reble.errors import EXIT_LINEAGE

if TYPE_CHECKING:
    from reble._engines.spark import Spark

_PARENT_DESCRIPTOR = 3
_POLL_SECONDS = 0.1
_POLLS_UNTIL_GIVING_UP = 100
# SQLGlot takes some twenty calls for each level of brackets.
_MAX_CALL_DEPTH = 10_000
_STACK_BYTES = 64 << 20
# More than the core has threads. One is started only when all the others are busy.
_MAX_THREADS = 1024
_READ_BYTES = 1 << 16


class _Worker:
    def __init__(self, parent: socket.socket) -> None:
        self._parent = parent
        self._spark: Spark | None = None
        self._threads = ThreadPoolExecutor(_MAX_THREADS)
        self._running: set[Future[None]] = set()
        self._sending = threading.Lock()
        self._is_cancelled = False
        # SQLGlot sets its dialects up on first use.
        self._translating = threading.Lock()
        self.interrupted = threading.Event()

    def serve(self) -> None:
        with suppress(ConnectionError):
            for line in self._requests():
                self._running.add(self._threads.submit(self._reply, line))
        self._cancel()

    def stop(self) -> None:
        if self._spark is not None:
            self._spark.stop()

    def _requests(self) -> Iterator[bytes]:
        """Until the core has gone, or a signal finds work that does not end by itself."""
        rest = b""
        while True:
            has_bytes = select.select([self._parent], [], [], _POLL_SECONDS)[0]
            self._running = {work for work in self._running if not work.done()}
            if not has_bytes:
                if self._running and self.interrupted.is_set():
                    return
                continue
            if not (received := self._parent.recv(_READ_BYTES)):
                return
            *lines, rest = (rest + received).split(b"\n")
            yield from lines

    def _cancel(self) -> None:
        # No reply may follow, or the core would take a cancelled job for one that failed.
        self._is_cancelled = True
        # A statement may start one job after another.
        for _ in range(_POLLS_UNTIL_GIVING_UP):
            if all(work.done() for work in self._running):
                return
            if self._spark is None or not self._spark.cancel():
                return
            wait(self._running, _POLL_SECONDS)

    def _reply(self, line: bytes) -> None:
        number, _, request = line.partition(b" ")
        try:
            reply = json.dumps(self._answer(json.loads(request)))
        except BaseException as failure:  # The core would wait for ever.
            reply = json.dumps({"error": {"message": type(failure).__name__}})
        with self._sending:
            if not self._is_cancelled:
                self._parent.sendall(b"%s %s\n" % (number, reply.encode()))

    def _answer(self, request: Message) -> Message:
        try:
            return {"result": self._perform(request.pop("op"), request)}
        except Failure as failure:
            error = failure.error
        except RecursionError:
            error = Failure(
                "the query is nested too deeply",
                "split it into several models",
                code=EXIT_LINEAGE,
                line=1,
            ).error
        except Exception as failure:
            error = (
                self._spark.explain(failure).error if self._spark else {"message": repr(failure)}
            )
        if self._spark is not None:
            error["message"] = self._spark.redact(error["message"])
        return {"error": error}

    def _perform(self, operation: str, fields: Message) -> Any:
        if operation in ("read_query", "read_condition"):
            with self._translating:
                require_dialect(fields["dialect"])
                from reble._engines import dialects

                return getattr(dialects, operation)(**fields)
        with self._translating:
            if self._spark is None:
                require_spark()
                from reble._engines.spark import Spark

                self._spark = Spark(self._translating)
        return getattr(self._spark, operation)(**fields)


def main() -> None:
    os.set_inheritable(_PARENT_DESCRIPTOR, False)
    sys.setrecursionlimit(_MAX_CALL_DEPTH)
    threading.stack_size(_STACK_BYTES)
    worker = _Worker(socket.socket(fileno=_PARENT_DESCRIPTOR))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: worker.interrupted.set())
    try:
        worker.serve()
    finally:
        worker.stop()
    # Work that could not be cancelled must not keep the process.
    os._exit(0)
