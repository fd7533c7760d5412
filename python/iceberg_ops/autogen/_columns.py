"""The steps between two sets of top-level columns."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Mapping, Sequence

import pyarrow as pa
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema, index_by_id
from pyiceberg.table.sorting import SortOrder
from pyiceberg.transforms import VoidTransform
from pyiceberg.types import IcebergType, NestedField

from iceberg_ops.autogen._op import MigrationOp
from iceberg_ops.core._contract import SchemaContract, same_type
from iceberg_ops.core.types import arrow_type_to_iceberg

logger = logging.getLogger("iceberg_ops.autogen")


def schema_diff_to_ops(
    *,
    current: Schema,
    target: Schema | pa.Schema | SchemaContract,
    rename_hints: Mapping[str, str] | None = None,
    format_version: int | None = None,
    spec: PartitionSpec | None = None,
    sort_order: SortOrder | None = None,
) -> list[MigrationOp]:
    """Drops, renames, type changes and additions, in that order.

    A PyIceberg target is matched by field id; the others by name, and by `rename_hints` from
    old name to new. Only a contract that is not strict keeps the columns that it does not list.
    `spec` and `sort_order` are the table's, and mark drops that they would prevent.
    """
    wanted = _wanted_columns(current, target, rename_hints or {})
    existing = {column.field_id: column for column in current.fields}
    kept = [(existing[key], wanted[key]) for key in sorted(existing.keys() & wanted.keys())]
    ops = []
    if not isinstance(target, SchemaContract) or target.strict:
        for key in sorted(existing.keys() - wanted.keys()):
            ops.append(_drop(existing[key], current, spec, sort_order))
    for old, new in kept:
        if old.name != new.name:
            ops.append(MigrationOp("rename_column", {"old_name": old.name, "new_name": new.name}))
    for old, new in kept:
        if not same_type(old.field_type, new.field_type):
            _check_version(new, format_version)
            types = {"old_iceberg_type": old.field_type, "new_iceberg_type": new.field_type}
            ops.append(MigrationOp("type_change", {"name": new.name, **types}))
    for key in sorted(wanted.keys() - existing.keys()):
        new = wanted[key]
        _check_version(new, format_version)
        args = {"name": new.name, "iceberg_type": new.field_type, "doc": new.doc}
        ops.append(MigrationOp("add_column", args))
    for name in (value for op in ops for key, value in op.args.items() if key.endswith("name")):
        if "." in name:
            raise ValueError(f"ctx would take the '.' in the column {name!r} for a nested field")
    return ops


def _wanted_columns(
    current: Schema, target: Schema | pa.Schema | SchemaContract, hints: Mapping[str, str]
) -> dict[int, NestedField]:
    """The target's columns, each under the id of the column that it continues, or a new one."""
    if isinstance(target, Schema):
        if hints:
            raise ValueError("a PyIceberg target takes no rename_hints: its ids show the renames")
        return {column.field_id: column for column in target.fields}
    if not isinstance(target, pa.Schema | SchemaContract):
        raise TypeError(f"the target must be a schema or a contract, not {type(target).__name__}")
    columns = target.columns if isinstance(target, SchemaContract) else list(target)
    _check_names([old.name for old in current.fields], [new.name for new in columns], hints)
    sources = {hints.get(old.name, old.name): old for old in current.fields}
    wanted = {}
    for new_id, column in enumerate(columns, current.highest_field_id + 1):
        source = sources.get(column.name)
        key = new_id if source is None else source.field_id
        if isinstance(column, pa.Field):
            doc = (column.metadata or {}).get(b"doc")
            field_type, doc = _arrow_column_type(column, source), doc and doc.decode()
        else:
            field_type, doc = column.type, column.doc
        wanted[key] = NestedField(key, column.name, field_type, doc=doc)
    return wanted


def _check_names(
    old_names: Sequence[str], new_names: Sequence[str], hints: Mapping[str, str]
) -> None:
    for name, count in Counter(new_names).items():
        if count > 1:
            raise ValueError(f"the target repeats the column {name!r}")
    for old, new in hints.items():
        faults = {
            f"the table has no {old!r}": old not in old_names,
            f"the target has no {new!r}": new not in new_names,
            f"the target still has {old!r}": old in new_names,
            f"the table already has {new!r}": new in old_names,
            f"another hint also leads to {new!r}": list(hints.values()).count(new) > 1,
        }
        for fault, found in faults.items():
            if found:
                raise ValueError(f"rename hint {old}:{new}: {fault}")


def _arrow_column_type(column: pa.Field, source: NestedField | None) -> IcebergType:
    if not pa.types.is_nested(column.type):
        return arrow_type_to_iceberg(column.type)
    if source is None or source.field_type.is_primitive:
        raise ValueError(f"the nested column {column.name!r} needs a PyIceberg target")
    logger.warning("the nested column %r was not compared", column.name)
    return source.field_type


def _drop(
    column: NestedField, schema: Schema, spec: PartitionSpec | None, order: SortOrder | None
) -> MigrationOp:
    uses = [
        (field.source_id, f"partition field {field.name!r}")
        for field in (() if spec is None else spec.fields)
        if not isinstance(field.transform, VoidTransform)
    ]
    uses += [(key.source_id, "the sort order") for key in (() if order is None else order.fields)]
    uses += [(key, "the identifier fields") for key in schema.identifier_field_ids]
    dropped = index_by_id(Schema(column))
    users = list(dict.fromkeys(user for key, user in uses if key in dropped))
    args = {"name": column.name, "referenced_by": users} if users else {"name": column.name}
    return MigrationOp("delete_column", dict(args))


def _check_version(column: NestedField, format_version: int | None) -> None:
    parts = [column, *index_by_id(column.field_type).values()]
    needed = max(part.field_type.minimum_format_version() for part in parts)
    if format_version is not None and format_version < needed:
        raise ValueError(
            f"{column.name!r} of type {column.field_type} needs format version {needed}, "
            f"and the table has {format_version}"
        )
