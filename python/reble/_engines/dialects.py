"""Reads SQL in any of SQLGlot's dialects, and writes it for DuckDB or Spark."""

from __future__ import annotations

import logging

from sqlglot import Dialect, ErrorLevel, exp, parse
from sqlglot.errors import ParseError, SqlglotError, UnsupportedError
from sqlglot.optimizer.scope import traverse_scope

from reble._bridge import Message
from reble._engines import arithmetic
from reble._engines.failure import Failure
from reble.errors import EXIT_LINEAGE

_SPARK_DIALECTS = ("spark", "spark2", "databricks")
_KEEP = "__reble_keep"
_VOLATILE = (
    exp.Rand,
    exp.Randn,
    exp.Uuid,
    exp.CurrentDate,
    exp.CurrentDatetime,
    exp.CurrentTime,
    exp.CurrentTimestamp,
    exp.TableSample,
)
# SQLGlot knows these only by name.
_VOLATILE_NAMES = {
    "now",
    "monotonically_increasing_id",
    "spark_partition_id",
    "input_file_name",
    "shuffle",
}

# It would log each statement that it takes for an unknown command.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


def read_query(sql: str, dialect: str) -> Message:
    query = _parse_query(sql, dialect)
    try:
        translation, obstacle = _write(query, dialect, "DuckDB"), ""
    except Failure as failure:
        translation, obstacle = "", str(failure)
    names = {tuple(part.name for part in table.parts): None for table in _tables(query)}
    return {
        "sql": translation,
        "obstacle": obstacle,
        "tables": list(names),
        "canonical": _canonical(query, dialect),
        "untracked": [] if translation and not _calls_by_name(query) else _volatile_calls(query),
    }


def read_condition(sql: str, dialect: str) -> str:
    return _write(_parse_one(sql, dialect), dialect, "DuckDB")


def for_spark(sql: str, dialect: str, views: list[Message]) -> str:
    """`views` has the `view` that stands for each table's `name`."""
    renamed = {_folded(entry["name"]): entry["view"] for entry in views if len(entry["name"]) > 1}
    if dialect in _SPARK_DIALECTS and not renamed:
        return sql
    query = _parse_query(sql, dialect)
    for table in _tables(query):
        view = renamed.get(_folded([part.name for part in table.parts]))
        if view is not None:
            table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this))
            table.set("this", exp.to_identifier(view))
            _unqualify(table)
    for column in query.find_all(exp.Column):
        if _folded([part.name for part in column.parts[:-1]]) in renamed:
            _unqualify(column)
    return _write(query, dialect, "Spark")


def _folded(parts: list[str]) -> tuple[str, ...]:
    return tuple(part.lower() for part in parts)


def _unqualify(node: exp.Expr) -> None:
    node.set("db", None)
    node.set("catalog", None)


def _reader(dialect: str) -> Dialect:
    try:
        # Spark 4 fails on a bad cast as Databricks does, where SQLGlot's spark would give NULL.
        return Dialect.get_or_raise("databricks" if dialect == "spark" else dialect)
    except ValueError as error:
        raise Failure(
            f"lineage.dialect: {error}", "use one of SQLGlot's names", code=EXIT_LINEAGE
        ) from None


def _parse_one(sql: str, dialect: str) -> exp.Expr:
    reader = _reader(dialect)
    try:
        statements = [s for s in parse(sql, read=reader) if s and not isinstance(s, exp.Semicolon)]
    except ParseError as error:
        first = error.errors[0] if error.errors else {}
        raise Failure(
            f"cannot be read as {dialect} SQL at or near '{first.get('highlight', '')}'",
            "check lineage.dialect",
            code=EXIT_LINEAGE,
            line=first.get("line") or 1,
        ) from None
    except (SqlglotError, RecursionError) as error:
        raise Failure(
            f"cannot be read as {dialect} SQL: {error}", code=EXIT_LINEAGE, line=1
        ) from None
    if len(statements) != 1:
        problem = "there is more than one statement" if statements else "there is no query"
        raise Failure(problem, "write one SELECT", code=EXIT_LINEAGE, line=1)
    return statements[0]


def _parse_query(sql: str, dialect: str) -> exp.Expr:
    query = _parse_one(sql, dialect)
    if not isinstance(query, exp.Query | exp.Values | exp.Pivot) or query.find(exp.Into, exp.DML):
        raise Failure(
            "this is not a read-only query", "write one SELECT", code=EXIT_LINEAGE, line=1
        )
    return query


def _write(tree: exp.Expr, dialect: str, engine: str) -> str:
    target = engine.lower()
    try:
        kept = arithmetic.keep_meaning(tree.copy(), dialect, target)
        if target == "spark":
            kept = _without_starred_qualify(kept)
        return kept.sql(target, unsupported_level=ErrorLevel.RAISE, comments=False, pretty=True)
    except UnsupportedError as error:
        raise Failure(
            f"cannot be translated for {engine}: {error}".replace("\n\n", "; "),
            "write that part another way, or run the model on an engine that has it",
            code=EXIT_LINEAGE,
        ) from None


def _without_starred_qualify(tree: exp.Expr) -> exp.Expr:
    """Spark has no QUALIFY, and under a `*` SQLGlot's own rewrite adds a column to the result."""
    for select in reversed(list(tree.find_all(exp.Select))):
        if not (select.args.get("qualify") and select.is_star):
            continue
        inner = select.copy()
        moved = {
            key: inner.args.pop(key, None)
            for key in ("with_", "distinct", "order", "limit", "offset")
        }
        inner.select(exp.alias_(inner.args.pop("qualify").this, _KEEP), copy=False)
        star = exp.Star(except_=[exp.column(_KEEP)])
        outer = exp.select(star).from_(inner.subquery("__reble_rows")).where(_KEEP)
        for key, clause in moved.items():
            outer.set(key, clause)
        for column in moved["order"].find_all(exp.Column) if moved["order"] else ():
            column.set("table", None)
        tree = outer if select is tree else tree
        select.replace(outer)
    return tree


def _tables(query: exp.Expr) -> list[exp.Table]:
    """Those that are not CTEs."""
    ctes = {
        id(table)
        for scope in traverse_scope(query)
        for table in scope.tables
        if not table.db and table.name.lower() in map(str.lower, scope.cte_sources)
    }
    return [
        table
        for table in query.find_all(exp.Table)
        if id(table) not in ctes and isinstance(table.this, exp.Identifier)
    ]


def _canonical(query: exp.Expr, dialect: str) -> str:
    query = query.copy()
    for name in query.find_all(exp.Identifier):
        if (
            not name.quoted
            and isinstance(name.parent, exp.Column | exp.Table | exp.TableAlias)
            and name.arg_key != "columns"
        ):
            name.set("this", name.name.lower())
    return query.sql(_reader(dialect), unsupported_level=ErrorLevel.IGNORE, comments=False)


def _calls_by_name(query: exp.Expr) -> list[str]:
    return [
        call.name for call in query.find_all(exp.Anonymous) if call.name.lower() in _VOLATILE_NAMES
    ]


def _volatile_calls(query: exp.Expr) -> list[str]:
    return [
        f"{name.lower()}()"
        for name in [*_calls_by_name(query), *(call.key for call in query.find_all(*_VOLATILE))]
    ]
