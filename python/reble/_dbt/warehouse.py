"""Answers the macros that look at the warehouse, and lets none of them write to it."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from dbt_common.clients import agate_helper
from dbt_common.exceptions import DbtDatabaseError

from reble._bridge import CoreError, Message
from reble._dbt import statements, trace
from reble._dbt.errors import NotRunnable

Table = tuple[str, str]
Columns = list[list[str]]  # Each one's name and type.

_LISTING = re.compile(
    r"""(?:(?:\w+|"[^"]*"|`[^`]*`)\.){0,2}["`]?information_schema["`]?\.
        ["`]?(tables|columns|schemata)\b["`]?""",
    re.IGNORECASE | re.VERBOSE,
)
_READERS: dict[str, Callable[[str], Any]] = {
    "DECIMAL": Decimal,
    "DOUBLE": float,
    "FLOAT": float,
    "DATE": date.fromisoformat,
    "TIMESTAMP": datetime.fromisoformat,
    "TIME": time.fromisoformat,
}


def _folded(table: Table) -> Table:
    return table[0].lower(), table[1].lower()


class Warehouse:
    """As one model or test sees it. Without `ask`, it notes the questions and answers in blanks."""

    def __init__(
        self,
        database: str,
        ask: Callable[[Message], Any] | None = None,
        own: Table | None = None,
        remembers: bool | None = None,
    ) -> None:
        """`remembers` says whether the table `own` has rows. None: each build replaces them."""
        self._database = database
        self._ask = ask
        self._own = own and _folded(own)
        self._remembers = remembers
        self.questions: list[Message] = []
        self.passed_over: list[str] = []

    def _answer(self, blank: Any, **question: Any) -> Any:
        self.questions.append(question)
        try:
            return blank if self._ask is None else self._ask(question)
        except CoreError as error:
            raise DbtDatabaseError(str(error)) from None

    def _is_own(self, table: Table) -> bool:
        if _folded(table) == self._own and self._remembers is None:
            raise NotRunnable("it looks at its own table, which only an incremental model may do")
        return _folded(table) == self._own

    def has(self, table: Table) -> bool:
        if trace.current().calls[-1:] == ["is_incremental"]:
            return _folded(table) == self._own and bool(self._remembers)
        if self._is_own(table):
            return bool(self._remembers)
        return bool(self._answer(True, call="has", table=table))

    def starts_afresh(self) -> bool:
        # is_incremental() has been told that there is no table.
        if self._remembers is None or "is_incremental" in trace.current().calls:
            return False
        return bool(self._answer(False, call="afresh"))

    def columns(self, table: Table) -> Columns:
        if self._is_own(table) and not self._remembers:
            return []
        return list(self._answer([], call="columns", table=table))

    def tables(self, with_columns: bool = False) -> list[Any]:
        """Each one's namespace and name, and if asked for, its columns."""
        listed = self._answer([], call="tables", with_columns=with_columns)
        return [table for table in listed if self._remembers or _folded(table) != self._own]

    def describe(self, sql: str) -> Columns:
        return list(self._answer([], call="describe", sql=self._with_listings(sql)))

    def query(self, sql: str) -> Any:
        """The last statement's rows, as an agate table."""
        answer: Message = {"columns": [], "rows": []}
        blank = {"columns": [["value", "VARCHAR"]], "rows": []}
        for statement in statements.split(sql):
            if statements.is_query(statement):
                answer = self._answer(blank, call="query", sql=self._with_listings(statement))
            elif statements.changes_no_row(statement):
                self.passed_over.append(statement)
            else:
                raise NotRunnable(f"a macro runs {statements.quoted(statement)}")
        names = [name for name, _ in answer["columns"]]
        rows = [
            {
                name: _python_value(kind, value)
                for (name, kind), value in zip(answer["columns"], row, strict=True)
            }
            for row in answer["rows"]
        ]
        return agate_helper.table_from_data_flat(rows, names)

    def _with_listings(self, sql: str) -> str:
        return _LISTING.sub(lambda found: self._listing(found[1].lower()), sql)

    def _listing(self, view: str) -> str:
        tables = self.tables(view == "columns")
        rows: list[tuple[Any, ...]]
        if view == "schemata":
            names = "catalog_name, schema_name"
            rows = [(space,) for space in sorted({space for space, _ in tables})]
        elif view == "tables":
            names = "table_catalog, table_schema, table_name, table_type"
            rows = [(space, name, "BASE TABLE") for space, name in tables]
        else:
            names = (
                "table_catalog, table_schema, table_name, column_name, data_type, ordinal_position"
            )
            rows = [
                (space, name, *column, position)
                for space, name, columns in tables
                for position, column in enumerate(columns, 1)
            ]
        values = [", ".join(map(statements.literal, (self._database, *row))) for row in rows]
        blank = ", ".join(["''"] * len(names.split())) + ")) as listing(" + names + ") where false"
        filled = "), (".join(values) + ")) as listing(" + names + ")"
        return f"(select * from (values ({filled if values else blank})"


def _python_value(kind: str, value: Any) -> Any:
    """JSON has no form for these, so the core sends them as text."""
    # The driver that dbt would use gives a FLOAT with all the digits of a DOUBLE.
    if kind == "FLOAT" and isinstance(value, float):
        return struct.unpack("f", struct.pack("f", value))[0]
    read = _READERS.get(re.split(r"[( _]", kind)[0])
    return read(value) if read and isinstance(value, str) else value
