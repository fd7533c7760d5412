"""PyIceberg's and PyArrow's objects in the JSON of the Iceberg specification."""

from __future__ import annotations

import json
from typing import Any

import pyarrow as pa
from pydantic import BaseModel, TypeAdapter
from pyiceberg.catalog import Catalog
from pyiceberg.partitioning import PartitionSpec, assign_fresh_partition_spec_ids
from pyiceberg.schema import Schema, assign_fresh_schema_ids
from pyiceberg.table.sorting import SortOrder, assign_fresh_sort_order_ids
from pyiceberg.types import IcebergType

from iceberg_ops.core.types import arrow_type_to_iceberg
from reble._bridge import Message

_TYPE: TypeAdapter[IcebergType] = TypeAdapter(IcebergType)


def to_json(model: BaseModel) -> Any:
    return json.loads(model.model_dump_json())


def type_to_json(field_type: IcebergType | pa.DataType) -> Any:
    if isinstance(field_type, pa.DataType):
        field_type = arrow_type_to_iceberg(field_type)
    if not isinstance(field_type, IcebergType):
        raise TypeError(f"expected a PyIceberg or PyArrow type, not {field_type!r}")
    # Authors often give all nested fields one id, since PyIceberg renumbers them.
    return to_json(field_type if field_type.is_primitive else assign_fresh_schema_ids(field_type))


def type_from_json(value: Any) -> IcebergType:
    return _TYPE.validate_python(value)


def table_to_json(
    schema: Schema | pa.Schema,
    spec: PartitionSpec | None,
    order: SortOrder | None,
    format_version: Any,
) -> Message:
    """A new table's schema, spec and order, with ids that are unique and agree."""
    spec = spec if spec is not None and spec.fields else None
    order = order if order is not None and order.fields else None
    if isinstance(schema, pa.Schema) and (spec is not None or order is not None):
        raise ValueError(
            "a partition_spec or sort_order names columns by id, and a PyArrow schema has none: "
            "give a PyIceberg Schema, or call update_partition_spec or replace_sort_order next"
        )
    # The conversion that PyIceberg's create_table makes, so that the table is the same.
    given = Catalog._convert_schema_if_needed(schema, format_version)
    fresh = assign_fresh_schema_ids(given)
    table = {"schema": to_json(fresh)}
    if spec is not None:
        table["spec"] = to_json(assign_fresh_partition_spec_ids(spec, given, fresh))
    if order is not None:
        table["order"] = to_json(assign_fresh_sort_order_ids(order, given, fresh))
    return table
