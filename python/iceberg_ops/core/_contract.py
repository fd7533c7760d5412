"""The columns that a table is expected to have."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pyiceberg.types import IcebergType, ListType, MapType, StructType

from iceberg_ops._host import ask_core
from iceberg_ops._iceberg_json import type_from_json

if TYPE_CHECKING:
    from pyiceberg.schema import Schema
    from pyiceberg.table import Table


@dataclass
class ColumnSpec:
    """A top-level column. `required` means that it must be present; it may still hold nulls."""

    name: str
    type: IcebergType
    required: bool = False
    doc: str | None = None


class SchemaContractViolation(Exception):
    def __init__(self, violations: list[str]) -> None:
        super().__init__(violations)
        self.violations = violations

    def __str__(self) -> str:
        return "the table breaks its contract: " + "; ".join(self.violations)


class SchemaContract:
    """A `strict` contract allows no columns but its own."""

    def __init__(self, columns: list[ColumnSpec], strict: bool = False) -> None:
        self.columns = columns
        self.strict = strict

    @classmethod
    def from_yaml(cls, path: str | os.PathLike[str]) -> SchemaContract:
        """OSError if the file cannot be read; ValueError, with line and column, if it is wrong."""
        # Lets Python raise the exact OSError, with errno and file name.
        with open(path, "rb"):
            contract = ask_core("read_contract", path=os.path.abspath(path))
        columns = [
            ColumnSpec(
                column["name"],
                type_from_json(column["type"]),
                column["required"],
                column.get("doc") or None,
            )
            for column in contract["columns"]
        ]
        return cls(columns, contract["strict"])

    def validate(self, table: Table) -> list[str]:
        """Each way in which the table, refreshed, breaks the contract."""
        table.refresh()
        return self._violations(table.schema())

    def enforce(self, table: Table) -> None:
        """Raise SchemaContractViolation unless the table, refreshed, keeps the contract."""
        if violations := self.validate(table):
            raise SchemaContractViolation(violations)

    def _violations(self, schema: Schema) -> list[str]:
        types = {field.name: field.field_type for field in schema.fields}
        violations = []
        for column in self.columns:
            found = types.get(column.name)
            if found is None and column.required:
                violations.append(f"the required column '{column.name}' is missing")
            elif found is not None and not same_type(found, column.type):
                violations.append(f"'{column.name}' has the type {found}, not {column.type}")
        if self.strict:
            extra = sorted(types.keys() - {column.name for column in self.columns})
            violations += [f"'{name}' is undeclared, and the contract is strict" for name in extra]
        return violations


def same_type(one: IcebergType, other: IcebergType) -> bool:
    """Equal but for field ids, docs and the order of a struct's fields."""
    return _shape(one) == _shape(other)


def _shape(t: IcebergType) -> object:
    match t:
        case StructType():
            return {field.name: (field.required, _shape(field.field_type)) for field in t.fields}
        case ListType():
            return ("list", t.element_required, _shape(t.element_type))
        case MapType():
            return ("map", t.value_required, _shape(t.key_type), _shape(t.value_type))
    return str(t)
