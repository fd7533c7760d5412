"""One step of a generated revision."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

MigrationOpKind = Literal[
    "add_column",  # name, iceberg_type, doc
    "rename_column",  # old_name, new_name
    "delete_column",  # name, and referenced_by if something uses the column
    "type_change",  # name, old_iceberg_type, new_iceberg_type
    "add_partition_field",  # source_column, transform_source, partition_name
    "remove_partition_field",  # partition_name
    "set_sort_order",  # sort_fields
    "set_property",  # key, value, old_value
    "remove_property",  # key, old_value
]


@dataclass
class MigrationOp:
    """The keys of `args` depend on the kind, and are listed beside `MigrationOpKind`."""

    kind: MigrationOpKind
    args: dict[str, Any] = field(default_factory=dict)
