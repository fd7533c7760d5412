"""The way into the C++ core: one JSON object in, one out."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

Message = dict[str, Any]
# Sends the core a request from within one of the core's own, and returns the reply.
Serve = Callable[[Message], Message]
# Replies to a request of the core's. It must not raise.
Answer = Callable[[Message, Serve], Message]


class CoreError(Exception):
    """An error reply. Each package turns it into the exception that its users expect."""

    def __init__(self, error: Message) -> None:
        hint = error.get("hint")
        super().__init__(error["message"] + (f"\nhint: {hint}" if hint else ""))
        self.type: str = error.get("type", "")
        self.code: int = error.get("code", 1)
        self.warnings: list[str] = error.get("warnings", [])


def result_of(reply: Message) -> Any:
    if "error" in reply:
        raise CoreError(reply["error"])
    return reply["result"]


def _refuse(request: Message, serve: Serve) -> Message:
    return {"error": {"type": "", "message": f"this call has no host for {request['op']!r}"}}


def call_core(request: Message, answer: Answer = _refuse) -> Any:
    from reble._native import call

    def host(text: str, serve_text: Callable[[str], str]) -> str:
        def serve(inner: Message) -> Message:
            reply: Message = json.loads(serve_text(json.dumps(inner)))
            return reply

        return json.dumps(answer(json.loads(text), serve))

    return result_of(json.loads(call(json.dumps(request), host)))


def core_version() -> str:
    return str(call_core({"call": "version"}))


def without_none(**fields: Any) -> Message:
    """The protocol leaves an absent field out."""
    return {name: value for name, value in fields.items() if value is not None}
