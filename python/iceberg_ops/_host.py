"""Answers what the core asks of Python: output, events and the catalog."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from iceberg_ops._catalogs import Catalogs, lives_in_memory
from iceberg_ops._errors import Refusal, describe, exception_for
from reble._bridge import CoreError, Message, Serve, call_core

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

# The fields of each, besides `catalog`.
_CATALOG_OPERATIONS = {
    "list_tables": (),
    "load_table": ("table",),
    "commit": ("table", "base", "requirements", "updates"),
    "drop_table": ("table", "location"),
    "rename_table": ("table", "to"),
    "register_table": ("table", "location"),
    "ensure_namespace": ("namespace",),
    "place_table": ("table",),
    "storage_properties": (),
}


class Host:
    def __init__(self, catalogs: Catalogs, on_event: Callable[..., object] | None = None) -> None:
        self.catalogs = catalogs
        self._on_event = on_event
        # No exception can cross the core, so one that the caller must see waits here.
        self._deferred: BaseException | None = None

    def call(self, request: Message) -> Any:
        """Make a request of the core in this process, and serve it until it replies."""
        try:
            return call_core(request, self.answer)
        finally:
            deferred, self._deferred = self._deferred, None
            if deferred is not None:
                raise deferred

    def answer(self, request: Message, serve: Serve) -> Message:
        """The reply to one request of the core's. Never raises."""
        try:
            return {"result": self.perform(request, serve)}
        except Refusal as refusal:
            return {"error": refusal.error}
        except Exception as failure:
            return {"error": describe(failure)}
        except BaseException as interruption:
            self._deferred = interruption
            if request["op"] == "commit":
                return {"result": {"outcome": "unknown", "reason": "interrupted"}}
            return {"error": describe(interruption)}

    def perform(self, request: Message, serve: Serve) -> Any:
        operation = request["op"]
        if operation in _CATALOG_OPERATIONS:
            return self._use_catalog(operation, request)
        if operation == "print":
            if sys.stdout is not None:
                sys.stdout.write(request["text"])
        elif operation == "event":
            self._notify(request["name"], request["fields"])
        else:
            raise ValueError(f"the Python package does not know the operation {operation!r}")
        return None

    def _notify(self, name: str, fields: Message) -> None:
        if self._on_event is None or self._deferred is not None:
            return
        try:
            self._on_event(name, **fields)
        except Exception as failure:
            self._deferred = failure

    def _use_catalog(self, operation: str, request: Message) -> Any:
        spec = request.get("catalog")
        fields = {name: request[name] for name in _CATALOG_OPERATIONS[operation]}
        try:
            from iceberg_ops._adapter import CatalogAdapter

            result = getattr(CatalogAdapter(self.catalogs.get(spec)), operation)(**fields)
        except Exception as failure:
            raise Refusal(self.catalogs.error_for(spec, failure)) from failure
        if operation == "commit":
            result["reason"] = self.catalogs.redact(spec, result["reason"])
        return result


def ask_core(call: str, catalog: Catalog | None = None, /, **fields: Any) -> Any:
    """A call that runs none of the user's code, on the user's catalog object if it needs one."""
    if catalog is not None:
        fields["private"] = lives_in_memory(catalog)
    try:
        return Host(Catalogs(catalog)).call({"call": call, **fields})
    except CoreError as error:
        raise exception_for(error, ValueError if call == "alter" else RuntimeError) from None
