"""Casts, whose result depends on the type that they start from."""

from __future__ import annotations

from sqlglot import exp

from reble._engines.rewriting import TRUNCATING, Rules, is_whole_number
from reble._engines.to_duckdb.numbers import NUMERIC_PLACES
from reble._engines.to_duckdb.templates import (
    as_type,
    decimal_of,
    filled,
    is_decimal,
    is_float,
    is_integer,
    refusal,
    scale,
)

_BARE_DECIMALS = {
    "bigquery": "38, 9",
    "mysql": "10, 0",
    "redshift": "18, 0",
    "spark": "10, 0",
    "trino": "38, 0",
    "tsql": "18, 0",
}
_TEXT = "CAST(:x AS TEXT)"
_IS_TEXT = "typeof(:x) = 'VARCHAR'"
_PATTERNS = {
    "whole": r"\s*[-+]?\d+\s*",
    "moment": r"\s*\d{4}-\d\d?-\d\d?([ T]\d\d?:\d\d(:\d\d(\.\d+)?)?)?\s*",
    "day": r"\s*\d{4}-\d\d?-\d\d?\s*",
}


def rules_for(family: str) -> Rules:
    def cast(node: exp.Cast) -> exp.Expr | None:
        to = node.to
        if isinstance(node.this.unnest(), exp.JSONExtract) and not to.is_type(
            "json", "variant", "object", "array"
        ):
            node.set("this", filled("json_extract_string(:x, '$')", x=node.this))
        is_null = isinstance(node.this.unnest(), exp.Null)
        if (
            isinstance(node, exp.TryCast)
            and to.is_type(*exp.DataType.NUMERIC_TYPES)
            and not is_null
        ):
            # DuckDB would read '1_000' and ' 1'.
            stray = r"[_\s]" if family == "trino" and not to.is_type("double", "float") else "_"
            text = f"cast_to_type(regexp_replace({_TEXT}, :stray, '?'), :x)"
            node.set("this", filled(f"if({_IS_TEXT}, {text}, :x)", x=node.this, stray=stray))
        if to.is_type(*exp.DataType.INTEGER_TYPES):
            _to_integer(node, family)
        if to.is_type("decimal"):
            return _to_decimal(node, family)
        if to.is_type("text", "varchar"):
            return _to_text(node, family)
        if to.is_type("float") and family in ("snowflake", "bigquery"):
            node.set("to", exp.DataType.build("double"))
        if to.is_type("date", "datetime", "timestamp", "timestampntz", "timestamptz"):
            return _to_moment(node, family)
        return None

    return {exp.Cast: cast, exp.TryCast: cast}


def _through(node: exp.Cast, template: str) -> None:
    """Puts a step before the cast, which may fail only as the cast may."""
    if isinstance(node, exp.TryCast):
        template = template.replace("CAST(", "TRY_CAST(")
    node.set("this", filled(template, x=node.this, **_PATTERNS))


def _to_integer(node: exp.Cast, family: str) -> None:
    if family in ("snowflake", "bigquery"):  # Their integer types are all one.
        node.set("to", exp.DataType.build("bigint"))
    if is_whole_number(node.this):
        return
    branches = []
    if family in (*TRUNCATING, "snowflake", "bigquery", "trino"):
        way = "trunc" if family in TRUNCATING else "round"
        branches.append(f"WHEN {is_float(':x')} THEN CAST({way}(CAST(:x AS DOUBLE)) AS BIGINT)")
    if family in TRUNCATING or _drops_places(node, family):
        whole = f"'0' || split_part(ltrim({_TEXT}, '-'), '.', 1)"
        signed = f"if({_TEXT} LIKE '-%', '-', '') || {whole}"
        branches.append(f"WHEN {is_decimal(':x')} THEN CAST({signed} AS BIGINT)")
    if family != "snowflake":  # DuckDB would read '1.5' and '1e3'.
        checked = f"{_TEXT} || if(regexp_full_match({_TEXT}, :whole), '', ' (not whole)')"
        branches.append(f"WHEN {_IS_TEXT} THEN CAST({checked} AS BIGINT)")
    _through(node, f"CASE {' '.join(branches)} ELSE CAST(:x AS BIGINT) END")


def _drops_places(node: exp.Cast, family: str) -> bool:
    """Redshift rounds only a constant, unless its enable_numeric_rounding is set."""
    return family == "redshift" and node.this.find(exp.Column, exp.Star) is not None


def _to_decimal(node: exp.Cast, family: str) -> exp.Expr | None:
    if family == "trino" and node.this.meta.get("follows_type"):
        whole, _, places = node.this.name.strip(" +-").partition(".")
        node.set("to", exp.DataType.build(f"decimal({len(whole + places)}, {len(places)})"))
    # DuckDB would multiply a double by a power of ten, which shows digits that it does not have.
    digits = "printf('%.15g', CAST(:x AS DOUBLE))" if family == "postgres" else _TEXT
    text = f"if({is_float(':x')}, {digits}, {_TEXT})"
    if not node.to.expressions and family == "postgres":
        return _unsized_numeric(node.this, text)
    if not node.to.expressions and family in _BARE_DECIMALS:
        node.set("to", exp.DataType.build(f"decimal({_BARE_DECIMALS[family]})"))
    if _drops_places(node, family):
        places = int(node.to.expressions[1].name) if len(node.to.expressions) > 1 else 0
        cut = f"regexp_replace({_TEXT}, '([.][0-9]{{0,{places}}}).*', '\\10')"
        text = f"if({is_decimal(':x')}, {cut}, {text})"
    if not isinstance(node.this, exp.Literal | exp.Null):
        _through(node, f"if(typeof(:x) = 'BOOLEAN', CAST(CAST(:x AS INT) AS TEXT), {text})")
    return None


def _unsized_numeric(value: exp.Expr, text: str) -> exp.Expr:
    """PostgreSQL's keeps each value's own places, and a column of Iceberg's has one scale."""
    if value.is_string and value.name.strip(" +-").replace(".", "", 1).isdigit():
        places = len(value.name.strip().partition(".")[2])
        return exp.Cast(this=value, to=exp.DataType.build(f"decimal(38, {places})"))
    too_fine = f"regexp_matches({_TEXT}, '[.][0-9]{{{NUMERIC_PLACES}}}0*[1-9]')"
    problem = refusal(f"'the cast to numeric of ' || {_TEXT}")
    kind = f"""CASE WHEN {is_decimal(":x")} THEN typeof(:x)
        WHEN typeof(:x) = 'HUGEINT' THEN {decimal_of("0")}
        WHEN {is_integer(":x")} THEN 'DECIMAL(19,0)'
        ELSE {decimal_of(str(NUMERIC_PLACES))} END"""
    return filled(as_type(f"if({_IS_TEXT} AND {too_fine}, {problem}, {text})", kind), x=value)


def as_text(value: exp.Expr, family: str, booleans: str = _TEXT) -> exp.Expr:
    """An error for a type whose text is not known to be the dialect's."""
    if value.is_string or isinstance(value, exp.Null) or value.meta.get("is_text"):
        return value
    decimal = f"regexp_replace({_TEXT}, '^(-?)[.]', '\\10.')"
    double = "CAST(:x AS DOUBLE)"
    cases = {f"typeof(:x) IN ('VARCHAR', 'DATE', 'UUID', '\"NULL\"') OR {is_integer(':x')}": _TEXT}
    if family == "bigquery":
        cases[f"{scale(':x')} > 0"] = f"rtrim(rtrim({decimal}, '0'), '.')"
    # With that many, PostgreSQL's own places are not known.
    most = f" AND {scale(':x')} < {NUMERIC_PLACES}" if family == "postgres" else ""
    cases[is_decimal(":x") + most] = decimal
    if family in ("postgres", "snowflake", "bigquery", "trino", "spark"):
        cases["typeof(:x) = 'BOOLEAN'"] = booleans
    if family in ("postgres", "redshift", "spark"):
        cases["typeof(:x) = 'TIMESTAMP'"] = _TEXT
    if family in ("postgres", "redshift"):
        cases["typeof(:x) = 'TIMESTAMP WITH TIME ZONE'"] = _TEXT
    if family == "postgres":
        cases[f"typeof(:x) = 'DOUBLE' AND abs({double}) < 1e15"] = (
            f"regexp_replace({_TEXT}, '[.]0$', '')"
        )
    if family == "spark":
        cases[
            f"typeof(:x) = 'DOUBLE' AND (abs({double}) BETWEEN 1e-3 AND 9999999 OR {double} = 0)"
        ] = _TEXT
    branches = " ".join(f"WHEN {test} THEN {text}" for test, text in cases.items())
    problem = refusal("'the text of this ' || typeof(:x)")
    text = filled(f"CASE {branches} WHEN :x IS NOT NULL THEN {problem} END", x=value)
    text.meta["is_text"] = True
    return text


def _to_text(node: exp.Cast, family: str) -> exp.Expr:
    text = as_text(node.this, family)
    length = node.to.expressions[0].name if node.to.expressions else ""
    if not length.isdigit() or family == "spark" or isinstance(text, exp.Null):
        return text if text.meta.get("is_text") else exp.cast(text, "text")
    if family in ("postgres", "trino"):
        return filled(f"left(:x, {length})", x=text)
    problem = refusal(f"'a cast of longer text to varchar({length})'".replace("varchar", "VARCHAR"))
    measure = "strlen" if family == "redshift" else "length"
    return filled(f"if({measure}(:x) > {length}, {problem}, :x)", x=text)


def _to_moment(node: exp.Cast, family: str) -> exp.Expr | None:
    to = node.to
    if isinstance(node, exp.TryCast):
        # DuckDB reads other spellings than each dialect does, and NULL would hide that.
        shape = ":day" if to.is_type("date") and family in ("bigquery", "trino") else ":moment"
        problem = refusal(f"'reading ' || {_TEXT}")
        is_doubtful = f"""{_IS_TEXT} AND regexp_matches({_TEXT}, '[0-9]{{4}}')
            AND NOT regexp_full_match({_TEXT}, {shape})"""
        is_strict = to.is_type("date") and family in ("bigquery", "trino")
        _through(node, f"if({is_doubtful}, {'NULL' if is_strict else problem}, :x)")
    places = to.expressions[0].name if to.expressions else "3" if family == "trino" else "6"
    to.set("expressions", None)
    if to.is_type("date") or not places.isdigit() or int(places) >= 6:
        return None
    if node.this.meta.get("follows_type"):
        return None
    return rounded_moment(node.copy(), int(places), is_cut=family == "snowflake")


def rounded_moment(value: exp.Expr, places: int, *, is_cut: bool = False) -> exp.Expr:
    step = 10 ** (6 - places)
    shifted = f"(:x + to_microseconds({0 if is_cut else step // 2}))"
    return filled(f"{shifted} - to_microseconds(microsecond({shifted}) % {step})", x=value)
