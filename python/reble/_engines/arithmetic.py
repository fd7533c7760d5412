"""What two engines write alike and compute differently, and SQLGlot leaves as it is."""

from __future__ import annotations

from sqlglot import exp, parse_one

_TRUNCATING = ("spark", "spark2", "databricks", "hive")

# The operand's type is not known here. Every branch binds for any type, and `typeof` picks one.
_CAST_THAT_ROUNDS = """CASE
  WHEN lower(typeof(:x)) IN ('float', 'double') THEN CAST(rint(CAST(:x AS DOUBLE)) AS BIGINT)
  WHEN lower(typeof(:x)) LIKE 'decimal%' THEN CAST(round(CAST(:x AS DECIMAL(38, 18))) AS BIGINT)
  ELSE CAST(:x AS BIGINT) END"""
_CAST_THAT_TRUNCATES = """CASE
  WHEN lower(typeof(:x)) IN ('float', 'double') THEN CAST(trunc(CAST(:x AS DOUBLE)) AS BIGINT)
  WHEN lower(typeof(:x)) LIKE 'decimal%' THEN CAST(trunc(CAST(:x AS DECIMAL(38, 18))) AS BIGINT)
  ELSE CAST(:x AS BIGINT) END"""


def keep_meaning(tree: exp.Expr, dialect: str, engine: str) -> exp.Expr:
    """Rewrites `tree`, which is in `dialect`, so that `engine` gives the values that it means."""
    # Innermost first, since a rewrite copies its operand.
    for node in reversed(list(tree.walk())):
        if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.INTEGER_TYPES):
            _cast_to_integer(node, dialect in _TRUNCATING, engine)
        elif isinstance(node, exp.Avg | exp.Div) and (dialect, engine) == ("duckdb", "spark"):
            _compute_in_floats(node)
    return tree


def _cast_to_integer(cast: exp.Cast, should_truncate: bool, engine: str) -> None:
    if should_truncate == (engine == "spark") or isinstance(cast.this, exp.Null | exp.Count):
        return
    template = _CAST_THAT_TRUNCATES if should_truncate else _CAST_THAT_ROUNDS
    if isinstance(cast, exp.TryCast):
        template = template.replace("CAST(", "TRY_CAST(")
    cast.set("this", exp.replace_placeholders(parse_one(template), x=cast.this))


def _compute_in_floats(node: exp.Avg | exp.Div) -> None:
    """Spark would keep a decimal, rounded to six places."""
    operands = node.this.expressions if isinstance(node.this, exp.Distinct) else [node.this]
    for operand in operands:
        if not operand.find(exp.Interval):
            operand.replace(exp.Cast(this=operand.copy(), to=exp.DataType.build("double")))
