"""Spark's values in the JSON that the core gives for DuckDB's."""

from __future__ import annotations

import json
import math
import struct
from datetime import timezone
from typing import Any

from pyspark.sql import types


def as_json(value: Any, kind: types.DataType) -> Any:
    if value is None:
        return None
    match kind:
        case types.StructType():
            return {
                field.name: as_json(part, field.dataType)
                for field, part in zip(kind.fields, value, strict=True)
            }
        case types.ArrayType():
            return [as_json(item, kind.elementType) for item in value]
        case types.MapType():
            return {
                _key(as_json(k, kind.keyType)): as_json(v, kind.valueType) for k, v in value.items()
            }
        case types.FloatType() | types.DoubleType() if not math.isfinite(value):
            return json.dumps(value)
        case types.FloatType():
            return _shortest(value)
        case types.DecimalType():
            return f"{value:f}"
        case types.BinaryType():
            return value.hex()
        case types.TimestampType():
            return value.astimezone(timezone.utc).isoformat()
        case types.TimestampNTZType() | types.DateType():
            return value.isoformat()
    return value if isinstance(value, bool | int | float) else str(value)


def _key(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _shortest(value: float) -> float:
    """0.1, and not 0.10000000149."""
    for digits in range(1, 9):
        short = float(f"{value:.{digits}g}")
        if abs(short) <= 3.4028235e38 and struct.pack("f", short) == struct.pack("f", value):
            return short
    return float(f"{value:.9g}")
