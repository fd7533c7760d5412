"""Makes DuckDB give the values that a query in another dialect means."""

from __future__ import annotations

import re

from sqlglot import exp

from reble._engines.rewriting import (
    Rule,
    counts_from_zero,
    is_whole_number,
    refuse,
    text_of,
    written,
)

# Spark's functions that a test shows to give its values on DuckDB, and those known not to.
TESTED = set(
    """
    abs add_months and arg_max array avg case cast ceil coalesce concat count datediff day
    dense_rank exists extract floor greatest if lag lead least length lower max min month nullif
    or rank regexp_like regexp_replace replace row_number sqrt substring sum trim ts_or_ds_add
    ts_or_ds_to_date upper var_map year
    """.split()  # noqa: SIM905
)
WRONG = {
    "array_distinct",
    "array_position",
    "percentile_cont",
    "percentile_disc",
    "quantile",
    "percentile",
    "weekday",
    "hash",
}

# The operand's type is not known here. Every branch binds for any type, and `typeof` picks one.
_CAST_THAT_TRUNCATES = """CASE
  WHEN typeof(:x) IN ('FLOAT', 'DOUBLE') THEN CAST(trunc(CAST(:x AS DOUBLE)) AS BIGINT)
  WHEN typeof(:x) LIKE 'DECIMAL%' THEN CAST(trunc(CAST(:x AS DECIMAL(38, 18))) AS BIGINT)
  WHEN typeof(:x) = 'VARCHAR' THEN CAST(replace(CAST(:x AS TEXT), '.', ' . ') AS BIGINT)
  ELSE CAST(:x AS BIGINT) END"""
_CAST_THAT_ROUNDS_HALVES_UP = """CASE
  WHEN typeof(:x) IN ('FLOAT', 'DOUBLE') THEN CAST(round(CAST(:x AS DOUBLE)) AS BIGINT)
  ELSE CAST(:x AS BIGINT) END"""


def rules_for(
    dialect: str, index_base: int, truncates: bool, is_spark: bool
) -> dict[type[exp.Expr], Rule]:
    def cast(node: exp.Cast) -> None:
        if isinstance(node.this, exp.JSONExtract) and not node.to.is_type(
            "json", "variant", "object", "array"
        ):
            node.set("this", written("json_extract_string(:x, '$')", x=node.this))
        if is_spark and node.to.is_type("decimal") and not node.to.expressions:
            node.set("to", exp.DataType.build("decimal(10, 0)"))
        if not node.to.is_type(*exp.DataType.INTEGER_TYPES):
            return
        if dialect == "snowflake":  # Its integer types are all one.
            node.set("to", exp.DataType.build("bigint"))
        if (truncates or dialect == "snowflake") and not is_whole_number(node.this):
            template = _CAST_THAT_TRUNCATES if truncates else _CAST_THAT_ROUNDS_HALVES_UP
            node.set(
                "this",
                written(
                    template.replace("CAST(", "TRY_CAST(")
                    if isinstance(node, exp.TryCast)
                    else template,
                    x=node.this,
                ),
            )

    def bracket(node: exp.Bracket) -> None:
        key = node.expressions[0]
        if counts_from_zero(node, index_base) and not key.is_string:
            # A map's key and a position in JSON stay as they are.
            key.replace(written(":key + CAST(typeof(:x) LIKE '%]' AS INT)", key=key, x=node.this))
        node.set("offset", 1)

    rules: dict[type[exp.Expr], Rule] = {
        exp.Cast: cast,
        exp.TryCast: cast,
        exp.Bracket: bracket,
        exp.Div: _divide,
    }
    return rules | _SPARK_RULES if is_spark else rules


def _divide(node: exp.Div) -> exp.Expr | None:
    """DuckDB alone gives infinity, and its `//` is `/` for anything but two integers."""
    if not node.args.get("safe") and not (node.right.is_number and node.right.to_py() != 0):
        node.set("expression", written("if(:x = 0, error('division by zero'), :x)", x=node.right))
    return exp.IntDiv(this=node.left, expression=node.right) if node.args.get("typed") else None


def _first_place(node: exp.Expr) -> int:
    return min((part.meta["start"] for part in node.walk() if "start" in part.meta), default=-1)


def _date_diff(node: exp.DateDiff) -> exp.Expr:
    """With a unit it counts whole ones, and only the operands' order shows that it has one."""
    if _first_place(node.this) < _first_place(node.expression):
        return written("CAST(:b AS DATE) - CAST(:a AS DATE)", a=node.expression, b=node.this)
    template = "date_sub(:unit, CAST(:a AS TIMESTAMP), CAST(:b AS TIMESTAMP))"
    return written(template, unit=node.text("unit"), a=node.expression, b=node.this)


def _replace(node: exp.RegexpReplace) -> None:
    given = text_of(node.args.get("replacement"))
    if given is None or "\\" in given:
        refuse("regexp_replace with this replacement")
    node.set("replacement", exp.Literal.string(re.sub(r"\$(\d)", r"\\\1", given)))


def _like(node: exp.Like | exp.ILike) -> exp.Expr | None:
    if isinstance(node.parent, exp.Escape) or "\\" not in (text_of(node.expression) or "\\"):
        return None
    return exp.Escape(this=node.copy(), expression=exp.Literal.string("\\"))


def _extract(node: exp.Extract) -> None:
    if node.name.lower() not in (
        "year",
        "quarter",
        "month",
        "week",
        "day",
        "doy",
        "hour",
        "minute",
    ):
        refuse(f"the date part {node.name.lower()}")


_SPARK_RULES: dict[type[exp.Expr], Rule] = {
    exp.AddMonths: lambda node: written(
        "CAST(CAST(:x AS DATE) + to_months(:n) AS DATE)", x=node.this, n=node.expression
    ),
    exp.ArgMax: lambda node: exp.Anonymous(
        this="arg_max_null", expressions=[node.this, node.expression]
    ),
    exp.ArgMin: lambda node: exp.Anonymous(
        this="arg_min_null", expressions=[node.this, node.expression]
    ),
    exp.AtTimeZone: lambda _: refuse("from_utc_timestamp"),
    exp.DateDiff: _date_diff,
    exp.Extract: _extract,
    exp.FromTimeZone: lambda _: refuse("to_utc_timestamp"),
    exp.ILike: _like,
    exp.IntDiv: lambda node: written(
        "CAST((:a - :a % :b) DIV :b AS BIGINT)", a=node.left, b=node.right
    ),
    exp.Like: _like,
    exp.RegexpReplace: _replace,
    exp.TsOrDsAdd: lambda node: exp.cast(node.copy(), "date"),
}
