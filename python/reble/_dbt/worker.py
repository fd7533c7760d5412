"""Serves the core over file descriptor 3, and asks it about the warehouse meanwhile."""

from __future__ import annotations

import gc
import json
import os
import signal
import socket
import sys
import threading
import time
import warnings
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from reble._bridge import Message, result_of
from reble._engines.failure import Failure
from reble._needs import require_dbt

if TYPE_CHECKING:
    from reble._dbt.project import CompiledProject

_PARENT_DESCRIPTOR = 3
_POLL_SECONDS = 0.5


class _Worker:
    def __init__(self, parent: socket.socket) -> None:
        self._parent = parent
        self._lines = parent.makefile("rb")
        self._project: CompiledProject | None = None

    def serve(self) -> None:
        while line := self._lines.readline():
            request = json.loads(line)
            try:
                reply = {"result": self._perform(request.pop("op"), request)}
            except Failure as failure:
                reply = {"error": failure.error}
            self._send(reply)

    def _send(self, message: Message) -> None:
        self._parent.sendall(json.dumps(message, default=str).encode() + b"\n")

    def _ask(self, question: Message) -> Any:
        self._send(question)
        return result_of(json.loads(self._lines.readline()))

    def _perform(self, operation: str, fields: Message) -> Any:
        _import_dbt()
        from reble._dbt.errors import explained
        from reble._dbt.project import CompiledProject
        from reble._dbt.target import propose

        with explained(fields["settings"]):
            if operation == "propose":
                return propose(fields["settings"])
            self._project = self._project or CompiledProject(fields["settings"])
            if operation == "render":
                # Unlike a parse, which keeps all that it makes, this can go on for hours.
                gc.enable()
                return self._project.render(fields["id"], self._ask)
            return getattr(self._project, operation)()


@cache
def _import_dbt() -> None:
    require_dbt()
    # Locks between processes would start one more, only to clean up after them.
    vars(import_module("dbt.mp_context"))["_MP_CONTEXT"] = threading


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_POLL_SECONDS)
    os._exit(1)


def main() -> None:
    # A template that loops over a set must give the same SQL each time.
    if os.environ.get("PYTHONHASHSEED") != "0":
        fixed = {"PYTHONHASHSEED": "0", "DO_NOT_TRACK": "1"}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | fixed)
    os.set_inheritable(_PARENT_DESCRIPTOR, False)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    # They are about dbt and its libraries, and not for our users to act on.
    warnings.simplefilter("ignore")
    gc.disable()
    with suppress(ConnectionError):
        _Worker(socket.socket(fileno=_PARENT_DESCRIPTOR)).serve()
    os._exit(0)
