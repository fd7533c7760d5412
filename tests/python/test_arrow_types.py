import pyarrow as pa
import pytest
from pyiceberg import types as t

from iceberg_ops.core.types import (
    arrow_schema_to_iceberg,
    arrow_type_to_iceberg,
    iceberg_type_to_arrow,
    is_allowed_promotion,
)


@pytest.mark.parametrize(
    ("arrow", "expected"),
    [
        (pa.bool_(), "boolean"),
        (pa.int8(), "int"),
        (pa.int64(), "long"),
        (pa.float32(), "float"),
        (pa.float64(), "double"),
        (pa.string_view(), "string"),
        (pa.large_binary(), "binary"),
        (pa.binary(3), "fixed[3]"),
        (pa.uuid(), "uuid"),
        (pa.date64(), "date"),
        (pa.time32("s"), "time"),
        (pa.timestamp("ns"), "timestamp"),
        (pa.timestamp("ms", "Asia/Tokyo"), "timestamptz"),
        (pa.decimal256(38, 2), "decimal(38, 2)"),
        (pa.dictionary(pa.int8(), pa.large_string()), "string"),
    ],
)
def test_primitives_map_and_come_back(arrow, expected):
    iceberg = arrow_type_to_iceberg(arrow)
    assert str(iceberg) == expected
    assert arrow_type_to_iceberg(iceberg_type_to_arrow(iceberg)) == iceberg


@pytest.mark.parametrize(
    "arrow",
    [pa.uint8(), pa.list_(pa.int8()), pa.decimal256(39), pa.decimal128(5, -1), pa.duration("s")],
)
def test_other_types_are_refused(arrow):
    with pytest.raises(ValueError, match="Cannot map Arrow type"):
        arrow_type_to_iceberg(arrow)


def test_a_nested_schema_gets_distinct_ids():
    point = pa.struct([pa.field("x", pa.float64(), nullable=False)])
    schema = arrow_schema_to_iceberg(pa.schema([("m", pa.map_(pa.string(), pa.large_list(point)))]))
    assert sorted(schema.field_ids) == [1, 2, 3, 4, 5]
    assert schema.find_field("m.value.element.x").required
    assert not schema.find_field("m.value").required


def test_only_three_promotions_are_allowed():
    kinds = [t.IntegerType(), t.LongType(), t.FloatType(), t.DoubleType(), t.StringType()]
    kinds += [t.BinaryType(), t.DecimalType(9, 2), t.DecimalType(12, 2), t.DecimalType(14, 4)]
    allowed = {f"{a} to {b}" for a in kinds for b in kinds if is_allowed_promotion(a, b)}
    assert allowed == {"int to long", "float to double", "decimal(9, 2) to decimal(12, 2)"}
