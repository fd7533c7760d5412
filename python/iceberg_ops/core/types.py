"""Translation between the types of PyArrow and PyIceberg."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

import pyarrow as pa
from pyiceberg import types as iceberg
from pyiceberg.schema import Schema

_MAX_DECIMAL_DIGITS = 38

_PLAIN_TYPES: dict[type[iceberg.IcebergType], tuple[Callable[[pa.DataType], bool], ...]] = {
    iceberg.BooleanType: (pa.types.is_boolean,),
    iceberg.IntegerType: (pa.types.is_int8, pa.types.is_int16, pa.types.is_int32),
    iceberg.LongType: (pa.types.is_int64,),
    iceberg.FloatType: (pa.types.is_float32,),
    iceberg.DoubleType: (pa.types.is_float64,),
    iceberg.StringType: (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view),
    iceberg.BinaryType: (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_binary_view),
    iceberg.DateType: (pa.types.is_date,),
    iceberg.TimeType: (pa.types.is_time,),
}


def arrow_type_to_iceberg(t: pa.DataType) -> iceberg.IcebergType:
    """The primitive type that holds `t`. ValueError if it is unsigned, nested or unknown."""
    for kind, tests in _PLAIN_TYPES.items():
        if any(matches(t) for matches in tests):
            return kind()
    match t:
        case pa.DictionaryType():
            return arrow_type_to_iceberg(t.value_type)
        case pa.TimestampType():
            return iceberg.TimestamptzType() if t.tz else iceberg.TimestampType()
        case pa.BaseExtensionType(extension_name="arrow.uuid"):
            return iceberg.UUIDType()
    if pa.types.is_fixed_size_binary(t):
        return iceberg.FixedType(t.byte_width)
    if pa.types.is_decimal(t) and 0 <= t.scale <= t.precision <= _MAX_DECIMAL_DIGITS:
        return iceberg.DecimalType(t.precision, t.scale)
    raise ValueError(f"Cannot map Arrow type {t}: {_advice(t)}")


def iceberg_type_to_arrow(t: iceberg.IcebergType) -> pa.DataType:
    """The Arrow type in which PyIceberg reads and writes `t`."""
    from pyiceberg.io.pyarrow import schema_to_pyarrow

    return schema_to_pyarrow(t)


def is_allowed_promotion(old: iceberg.IcebergType, new: iceberg.IcebergType) -> bool:
    """Whether a column can be widened so, in every version of the table format."""
    match old, new:
        case (iceberg.IntegerType(), iceberg.LongType()):
            return True
        case (iceberg.FloatType(), iceberg.DoubleType()):
            return True
        case (iceberg.DecimalType() as narrow, iceberg.DecimalType() as wide):
            return narrow.precision < wide.precision and narrow.scale == wide.scale
    return False


def arrow_schema_to_iceberg(schema: pa.Schema) -> Schema:
    """Nested types included, with new ids, and with docs from each field's metadata `doc`."""
    ids = itertools.count(1)
    return Schema(*(_field(field, ids) for field in schema))


def _field(field: pa.Field, ids: Iterator[int]) -> iceberg.NestedField:
    doc = (field.metadata or {}).get(b"doc")
    field_id = next(ids)
    try:
        field_type = _any_type(field.type, ids)
    except ValueError as error:
        raise ValueError(f"{error} (in {field.name})") from None
    return iceberg.NestedField(
        field_id, field.name, field_type, required=not field.nullable, doc=doc and doc.decode()
    )


def _any_type(t: pa.DataType, ids: Iterator[int]) -> iceberg.IcebergType:
    match t:
        case pa.StructType():
            return iceberg.StructType(*(_field(field, ids) for field in t))
        case pa.MapType():
            key, value = _field(t.key_field, ids), _field(t.item_field, ids)
            return iceberg.MapType(
                key.field_id, key.field_type, value.field_id, value.field_type, value.required
            )
        case pa.ListType() | pa.LargeListType() | pa.FixedSizeListType():
            element = _field(t.value_field, ids)
            return iceberg.ListType(element.field_id, element.field_type, element.required)
    return arrow_type_to_iceberg(t)


def _advice(t: pa.DataType) -> str:
    if pa.types.is_unsigned_integer(t):
        return "Iceberg has nothing unsigned, so use a wider signed type"
    if pa.types.is_decimal(t):
        return f"a decimal needs 0 <= scale <= precision <= {_MAX_DECIMAL_DIGITS}"
    if pa.types.is_nested(t):
        return "give a nested type as a PyIceberg type"
    return "Iceberg has no such type"
