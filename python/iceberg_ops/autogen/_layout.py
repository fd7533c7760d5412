"""The steps between two partition specs, sort orders or sets of properties."""

from __future__ import annotations

from collections.abc import Mapping

from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table.sorting import NullOrder, SortDirection, SortField, SortOrder
from pyiceberg.transforms import IdentityTransform

from iceberg_ops.autogen._op import MigrationOp

# All that ctx.replace_sort_order can say.
_DIRECTIONS = {
    (SortDirection.ASC, NullOrder.NULLS_FIRST): "asc",
    (SortDirection.DESC, NullOrder.NULLS_LAST): "desc",
}


def spec_diff_to_ops(
    *, current: PartitionSpec, target: PartitionSpec, schema: Schema
) -> list[MigrationOp]:
    """Removals, then additions. Fields are matched by name, so a changed one needs a new name."""
    existing = {field.name: field for field in current.fields}
    additions = []
    for field in target.fields:
        old = existing.pop(field.name, None)
        if old is None:
            args = {
                "source_column": _column_name(schema, field.source_id),
                "transform_source": f"transforms.{field.transform!r}",
                "partition_name": field.name,
            }
            additions.append(MigrationOp("add_partition_field", args))
        elif old.source_id != field.source_id or old.transform != field.transform:
            raise ValueError(
                f"the partition field {field.name!r} has another column or transform in the "
                "target, so it needs another name"
            )
    removals = [MigrationOp("remove_partition_field", {"partition_name": n}) for n in existing]
    return removals + additions


def sort_order_diff_to_ops(
    *, current: SortOrder, target: SortOrder, schema: Schema
) -> list[MigrationOp]:
    """One step that replaces the order, or none. ValueError if `ctx` cannot express the target."""
    if list(current.fields) == list(target.fields):
        return []
    fields = [_sort_key(schema, field) for field in target.fields]
    return [MigrationOp("set_sort_order", {"sort_fields": fields})]


def properties_diff_to_ops(
    *, current: Mapping[str, str], target: Mapping[str, str]
) -> list[MigrationOp]:
    """Removals, then new values, each in order of key and with the value to restore."""
    removals = [
        MigrationOp("remove_property", {"key": key, "old_value": current[key]})
        for key in sorted(current.keys() - target.keys())
    ]
    return removals + [
        MigrationOp("set_property", {"key": key, "value": value, "old_value": current.get(key)})
        for key, value in sorted(target.items() - current.items())
    ]


def _sort_key(schema: Schema, field: SortField) -> tuple[str, str]:
    column = _column_name(schema, field.source_id)
    direction = _DIRECTIONS.get((field.direction, field.null_order))
    if direction is None or not isinstance(field.transform, IdentityTransform):
        raise ValueError(
            f"a generated order has no transforms and puts nulls lowest, unlike that on {column!r}"
        )
    return column, direction


def _column_name(schema: Schema, field_id: int) -> str:
    name = schema.find_column_name(field_id)
    if name is None:
        raise ValueError(f"the schema has no field with the id {field_id}")
    return name
