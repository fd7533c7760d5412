"""Runs a command of the core on the caller's own PyIceberg table objects."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, TypeVar

from iceberg_ops._catalogs import SOURCE_SPEC, Catalogs, lives_in_memory
from iceberg_ops._errors import exception_for
from iceberg_ops._host import Host
from reble._bridge import CoreError, Message, without_none
from reble.errors import EXIT_OK

if TYPE_CHECKING:
    from _typeshed import DataclassInstance
    from pyiceberg.table import Table

Result = TypeVar("Result", bound="DataclassInstance")


@dataclass(frozen=True)
class TableCommand:
    """A command that is served by the catalog of `table`, and perhaps reads `source`."""

    name: str
    table: Table
    logger: logging.Logger
    source: Table | None = None
    on_event: Callable[..., object] | None = None

    def run(self, **arguments: Any) -> Message:
        """The data of the envelope. `table` is up to date afterwards."""
        # The core goes by name. This raises if another table has taken the name.
        for table in (self.table, self.source):
            if table is not None:
                table.refresh()
        try:
            data = self._data_of(self._call(without_none(**arguments)))
        except BaseException:
            # Part of the work may have been committed, and the first failure matters most.
            with suppress(Exception):
                self.table.refresh()
            raise
        self.table.refresh()
        return data

    def run_upkeep(self, **arguments: Any) -> Message:
        """The table's entry in the data of a `maintain` command."""
        name = self.table.name()[-1]
        entry: Message = self.run(tables=[name], **arguments)["tables"][0]
        return entry

    def _call(self, arguments: Message) -> Any:
        own = self.table.catalog
        other = own if self.source is None else self.source.catalog
        request = without_none(
            call="hosted_command",
            name=self.name,
            arguments=arguments,
            namespace=namespace_of(self.table),
            private=lives_in_memory(own) or lives_in_memory(other),
            events=self.on_event is not None,
            source_catalog=None if other is own else SOURCE_SPEC,
        )
        try:
            return Host(Catalogs(own, other), self.on_event).call(request)
        except CoreError as error:
            raise exception_for(error) from None

    def _data_of(self, reply: Message) -> Message:
        envelope, code = reply["envelope"], reply["exit_code"]
        for warning in envelope["warnings"]:
            self.logger.warning("%s", warning)
        data: Message = envelope["data"]
        if code == EXIT_OK or _tells_of_failure(data):
            return data
        message = "\n".join(envelope["errors"])
        raise exception_for(
            CoreError({"message": message, "type": reply["error_type"], "code": code})
        )


def _tells_of_failure(data: Message | None) -> bool:
    """A mismatch, a failed policy and a file that would not go are results, not exceptions."""
    if not data:
        return False
    entries = data.get("tables", [])
    return "verification" in data or any("policies" in e or e.get("failed_paths") for e in entries)


def namespace_of(table: Table) -> str:
    return ".".join(table.name()[:-1])


def result_from(kind: type[Result], data: Message, /, **others: Any) -> Result:
    """A result whose fields are those of the same name in `data`, or in `others`."""
    known = data | others
    return kind(**{field.name: known[field.name] for field in fields(kind) if field.name in known})
