"""Serves the core over file descriptor 3, with one JSON object on each line.

The work is done in a second thread, so that the first can cancel it on a signal, or when the core
has died.
"""

from __future__ import annotations

import json
import os
import select
import signal
import socket
import sys
import threading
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


class _Worker:
    def __init__(self, parent: socket.socket) -> None:
        self._parent = parent
        self._spark: Spark | None = None
        self._thread = ThreadPoolExecutor(1)
        self.interrupted = threading.Event()

    def serve(self) -> None:
        with suppress(ConnectionError):
            for line in self._parent.makefile("rb"):
                work = self._thread.submit(self._answer, json.loads(line))
                while not wait([work], _POLL_SECONDS).done:
                    if self.interrupted.is_set() or self._parent_has_gone():
                        self._cancel(work)
                        return
                self._parent.sendall(json.dumps(work.result()).encode() + b"\n")

    def stop(self) -> None:
        if self._spark is not None:
            self._spark.stop()

    def _parent_has_gone(self) -> bool:
        # It sends nothing while it waits, so only the end of the stream can be there to read.
        return bool(select.select([self._parent], [], [], 0)[0])

    def _cancel(self, work: Future[Message]) -> None:
        # A statement may start one job after another.
        for _ in range(_POLLS_UNTIL_GIVING_UP):
            if self._spark is None or not self._spark.cancel() or wait([work], _POLL_SECONDS).done:
                return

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
            require_dialect(fields["dialect"])
            from reble._engines import dialects

            return getattr(dialects, operation)(**fields)
        if self._spark is None:
            require_spark()
            from reble._engines.spark import Spark

            self._spark = Spark()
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
