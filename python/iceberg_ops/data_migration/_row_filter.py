"""A PyIceberg expression as the SQL condition that the core takes."""

from __future__ import annotations

import math
from typing import Any

from pyiceberg import expressions as iceberg
from pyiceberg.expressions import literals
from pyiceberg.utils import datetime as times

_WITHOUT_VALUE = {
    iceberg.IsNull: "{} IS NULL",
    iceberg.NotNull: "{} IS NOT NULL",
    iceberg.IsNaN: "isnan({})",
    iceberg.NotNaN: "NOT isnan({})",
}
_WITH_VALUE = {
    iceberg.EqualTo: "{} = {}",
    iceberg.NotEqualTo: "{} <> {}",
    iceberg.LessThan: "{} < {}",
    iceberg.LessThanOrEqual: "{} <= {}",
    iceberg.GreaterThan: "{} > {}",
    iceberg.GreaterThanOrEqual: "{} >= {}",
    iceberg.StartsWith: "starts_with({}, {})",
    iceberg.NotStartsWith: "NOT starts_with({}, {})",
}


def condition_for(expression: Any) -> str:
    match expression:
        case iceberg.AlwaysTrue():
            return "true"
        case iceberg.AlwaysFalse():
            return "false"
        case iceberg.And():
            return f"({condition_for(expression.left)} AND {condition_for(expression.right)})"
        case iceberg.Or():
            return f"({condition_for(expression.left)} OR {condition_for(expression.right)})"
        case iceberg.Not():
            return f"(NOT {condition_for(expression.child)})"
        case iceberg.In() | iceberg.NotIn():
            # Sorted, since a checkpoint compares the text. To PyIceberg a null is in no set.
            values = ", ".join(sorted(map(_value, expression.literals)))
            verdict = "IS TRUE" if isinstance(expression, iceberg.In) else "IS NOT TRUE"
            return f"(({_column(expression)} IN ({values})) {verdict})"
    kind: Any = type(expression)
    if kind in _WITHOUT_VALUE:
        return f"({_WITHOUT_VALUE[kind].format(_column(expression))})"
    if kind in _WITH_VALUE:
        return f"({_WITH_VALUE[kind].format(_column(expression), _value(expression.literal))})"
    raise TypeError(f"row_filter takes text or an unbound PyIceberg expression, not {expression!r}")


def _column(predicate: Any) -> str:
    return ".".join(_quoted(part, '"') for part in predicate.term.name.split("."))


def _value(literal: Any) -> str:
    value = literal.value
    match literal:
        case literals.DateLiteral():
            value = times.days_to_date(value).isoformat()
        case literals.TimeLiteral():
            value = times.micros_to_time(value).isoformat()
        case literals.TimestampLiteral():
            value = times.micros_to_timestamptz(value).isoformat()
    if isinstance(value, bytes):
        # Text, so that it becomes a UUID or a blob, whichever the column is.
        is_uuid = isinstance(literal, literals.UUIDLiteral)
        value = value.hex() if is_uuid else "".join(f"\\x{byte:02X}" for byte in value)
    if isinstance(value, float) and not math.isfinite(value):
        return f"'{value}'::DOUBLE"
    return _quoted(value, "'") if isinstance(value, str) else str(value)


def _quoted(text: str, quote: str) -> str:
    return quote + text.replace(quote, quote * 2) + quote
