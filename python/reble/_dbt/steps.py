"""Turns the config of an incremental model or a snapshot into the rule for its steps.

In conditions, `__reble_new` holds the query's rows. Each condition is in the project's dialect,
unless its name says DuckDB.
"""

from __future__ import annotations

import re
from typing import Any

from reble._bridge import Message
from reble._dbt.compiler import NodeCompiler
from reble._dbt.errors import NotRunnable
from reble._dbt.session import Session

_SOURCE = "DBT_INTERNAL_SOURCE"
_TARGET = "DBT_INTERNAL_DEST"
_DEFAULT_STRATEGIES = {
    "snowflake": "merge",
    "bigquery": "merge",
    "databricks": "merge",
    "spark": "append",
    "trino": "append",
}
_ON_SCHEMA_CHANGE = ("fail", "append_new_columns", "sync_all_columns")
_UNSUPPORTED = (
    "merge_clauses",
    "merge_on_using_columns",
    "merge_update_set_expressions",
    "partitions",
    "matched_condition",
    "not_matched_condition",
    "not_matched_by_source_action",
    "skip_matched_step",
    "skip_not_matched_step",
)
_COLUMN = re.compile(r'\s*(?:([^\W\d]\w*)|"([^"]+)"|`([^`]+)`)\s*')
_TIME_PARTITION = re.compile(r"\s*(hour|day|month|year)s?\((.+)\)\s*", re.IGNORECASE)


def as_list(value: Any) -> list[Any]:
    return [] if not value else list(value) if isinstance(value, list | tuple) else [value]


def column_named(expression: Any) -> str | None:
    found = _COLUMN.fullmatch(str(expression))
    return (found[1] or found[2] or found[3]) if found else None


def columns_named(expressions: Any) -> list[str]:
    """None at all, if any is more than a name."""
    names = [column_named(one) for one in as_list(expressions)]
    return [] if None in names else [str(name) for name in names]


def _for_duckdb(expression: str, dialect: str) -> str:
    if dialect == "duckdb":
        return expression
    if (name := column_named(expression)) is None:
        raise NotRunnable(f"{expression} in its config must be a plain column in this dialect")
    return f'"{name}"'


def partitions_of(config: Any) -> list[tuple[str, str]]:
    """Each one's unit of time, if it has one, and its column or expression."""
    given = config.get("partition_by") or config.get("partitioned_by")
    if isinstance(given, dict):
        if given.get("range"):
            return [("", f"range({given.get('field')})")]
        return [(given.get("granularity", "day").lower(), str(given.get("field")))]
    terms = [(str(term), _TIME_PARTITION.fullmatch(str(term))) for term in as_list(given)]
    return [(time[1].lower(), time[2]) if time else ("", term) for term, time in terms]


def _same_partition(config: Any, dialect: str) -> str:
    if dialect == "snowflake" or not partitions_of(config):
        return "true"
    # BigQuery's adapter leaves the partition of NULLs alone.
    equals = "=" if isinstance(config.get("partition_by"), dict) else "is not distinct from"
    conditions = []
    for unit, term in partitions_of(config):
        if (column := column_named(term)) is None:
            raise NotRunnable(f"insert_overwrite cannot tell the partitions of {term}")
        sides = [f'{side}."{column}"' for side in (_SOURCE, _TARGET)]
        sides = [f"date_trunc('{unit}', {side})" if unit else side for side in sides]
        conditions.append(f" {equals} ".join(sides))
    return f"exists (select 1 from __reble_new as {_SOURCE} where {' and '.join(conditions)})"


def _microbatch(config: Any) -> Message:
    if config.get("unique_key"):
        raise NotRunnable("a microbatch model with a unique_key replaces rows by key")
    if (column := column_named(config.event_time)) is None:
        raise NotRunnable("the event_time of a microbatch model must be a plain column")
    return {
        "column": column,
        "unit": str(config.batch_size),
        "start": f"{config.begin:%Y-%m-%d %H}:00",
        "lookback": config.lookback,
    }


def _nulls_match(session: Session) -> bool:
    """Where dbt compares keys through its macro `equals`."""
    return bool(session.config.flags.get("enable_truthy_nulls_equals_macro"))


def incremental_rule(session: Session, node: Any) -> Message:
    config, dialect = node.config, session.dialect
    strategy = config.get("incremental_strategy") or "default"
    if strategy == "default":
        strategy = _DEFAULT_STRATEGIES.get(dialect, "delete+insert")
    if unsupported := [key for key in _UNSUPPORTED if config.get(key)]:
        raise NotRunnable(f"its config has {unsupported[0]}")
    change = config.on_schema_change
    step: Message = {"on_schema_change": change if change in _ON_SCHEMA_CHANGE else "ignore"}
    predicates = as_list(config.get("predicates") or config.get("incremental_predicates"))
    if strategy == "microbatch":
        if predicates:
            raise NotRunnable("a microbatch model has incremental_predicates")
        return {"kind": "by_time", "time": _microbatch(config), "step": step | {"action": "none"}}
    if strategy == "insert_overwrite":
        step |= {"action": "replace", "duckdb_match": _same_partition(config, dialect)}
        return {"kind": "merge", "step": step}
    if strategy not in ("append", "merge", "delete+insert"):
        raise NotRunnable(f"it has the incremental strategy {strategy}")
    if strategy == "append" or not config.unique_key:
        return {"kind": "append", "step": step | {"action": "insert"}}

    keys = [_for_duckdb(key, dialect) for key in as_list(config.unique_key)]
    asks_macro = strategy == "merge" and dialect != "duckdb" and isinstance(config.unique_key, str)
    equals = "is not distinct from" if asks_macro and _nulls_match(session) else "="
    same_key = " and ".join(f"{_SOURCE}.{key} {equals} {_TARGET}.{key}" for key in keys)
    step["predicates"] = [
        session.names.without_databases(re.sub("(?i)DBT_INCREMENTAL_TARGET", _TARGET, predicate))
        for predicate in predicates
    ]
    if strategy == "merge":
        step |= {
            "action": "update",
            "duckdb_match": same_key,
            "updated": columns_named(config.get("merge_update_columns")),
            "not_updated": columns_named(config.get("merge_exclude_columns")),
            "update_if": as_list(config.get("merge_update_condition")),
            "insert_if": as_list(config.get("merge_insert_condition")),
        }
    elif isinstance(config.unique_key, str):
        match = f"({keys[0]}) in (select ({keys[0]}) from __reble_new)"
        step |= {"action": "replace", "duckdb_match": match}
    else:
        match = f"exists (select 1 from __reble_new as {_SOURCE} where {same_key})"
        step |= {"action": "replace", "duckdb_match": match}
    return {"kind": "merge", "step": step}


def snapshot_rule(compiler: NodeCompiler, node: Any) -> Message:
    config, dialect = node.config, compiler.session.dialect
    if config.strategy not in ("timestamp", "check"):
        raise NotRunnable(f"it has the snapshot strategy {config.strategy}")
    context = compiler.context_of(node)
    now = context["snapshot_get_time"]().strip()
    # The core gives each step one time, so that a diff can take the same step again.
    if now == "cast(current_timestamp as timestamp)":
        now = "getvariable('step_time')"
    keys = [_for_duckdb(key, dialect) for key in as_list(config.unique_key)]
    updated_at = _for_duckdb(config.updated_at, dialect) if config.updated_at else now
    names = config.snapshot_table_column_names
    checked = as_list(config.check_cols) if config.check_cols != "all" else []
    if checked and not columns_named(checked):
        raise NotRunnable("its check_cols must be plain columns")
    return {
        "kind": "history",
        "step": {"action": "snapshot", "on_schema_change": "append_new_columns"},
        "snapshot": {
            "duckdb_keys": keys,
            "nulls_match": isinstance(config.unique_key, list) and _nulls_match(compiler.session),
            "duckdb_now": now,
            "duckdb_updated_at": updated_at,
            "duckdb_id": _hash(context, [*keys, updated_at]),
            "duckdb_id_of_deletion": _hash(context, [names["dbt_scd_id"], now]),
            "open_end": config.dbt_valid_to_current,
            "by_time": config.strategy == "timestamp",
            "checked": columns_named(checked),
            "hard_deletes": compiler.session.adapter.get_hard_deletes_behavior(config),
            "names": {key.removeprefix("dbt_"): name for key, name in sorted(names.items())},
        },
    }


def _hash(context: Message, arguments: list[str]) -> str:
    return " ".join(context["snapshot_hash_arguments"](arguments).split())
