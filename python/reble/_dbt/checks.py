"""Data tests, source freshness and constraints, each as a query and a verdict on its rows."""

from __future__ import annotations

import re
from typing import Any

from reble._bridge import Message
from reble._dbt import steps
from reble._dbt.compiler import Ask, NodeCompiler, Rendering, own_table
from reble._dbt.errors import line_of
from reble._dbt.models import CompileError
from reble._dbt.templates import digest
from reble._dbt.trace import Trace

_SECONDS = {"minute": 60, "hour": 3600, "day": 86400}


def _verdict(sql: str, value: str, warns: str | None, fails: str | None) -> str:
    """A query for the number of failures, whether that warns, and whether it blocks."""
    judged = [f"{value} {condition}" if condition else "false" for condition in (warns, fails)]
    return (
        f"select {value} as failures, {judged[0]} as warns, {judged[1]} as fails "
        f"from (\n{sql}\n) dbt_internal_test"
    )


def _queries(node: Any, sql: str) -> Message:
    config = node.config
    if config.limit is not None:
        sql += f"\nlimit {config.limit}"
    fails = config.error_if if str(config.severity).lower() == "error" else None
    return {"sql": sql, "verdict": _verdict(sql, config.fail_calc, config.warn_if, fails)}


def data_test_entry(compiler: NodeCompiler, node: Any, used: Trace) -> Message:
    rendering = compiler.render(node)
    if rendering.is_late:
        template = compiler.template_of(node)
        reach = compiler.templates.reach_of(template)
        reach.add(rendering.used)
        used.add(reach)
        return {"late": digest(compiler.templates.digest_of(template, reach), _queries(node, ""))}
    if rendering.problem:
        raise CompileError(rendering.problem)
    return _queries(node, rendering.sql)


def render_test(compiler: NodeCompiler, node: Any, ask: Ask) -> tuple[Message, Rendering]:
    rendering = compiler.render(node, ask)
    return _queries(node, rendering.sql), rendering


def place_of_test(compiler: NodeCompiler, node: Any) -> str:
    file = compiler.session.file_of(node.package_name, node.original_file_path)
    metadata = getattr(node, "test_metadata", None)
    if metadata is None:
        return file
    owner = (node.file_key_name or "").rpartition(".")[2]
    named = [rf"name:\s*['\"]?{re.escape(name)}\b" for name in (owner, node.column_name) if name]
    return f"{file}:{line_of(compiler.session.root / file, *named, re.escape(metadata.name))}"


def freshness_entry(compiler: NodeCompiler, source: Any) -> Message | None:
    """It fails by the seconds that the newest row is old."""
    rule = source.freshness
    ages = [getattr(rule, key, None) for key in ("warn_after", "error_after")]
    limits = [age.count * _SECONDS[str(age.period)] if age else None for age in ages]
    if limits == [None, None]:
        return None
    session = compiler.session
    file = session.file_of(source.package_name, source.original_file_path)
    line = line_of(session.root / file, rf"name:\s*['\"]?{re.escape(source.name)}\b")
    entry = {
        "id": source.unique_id,
        "name": f"freshness({source.source_name}.{source.name})",
        "place": f"{file}:{line}",
        "reads": [own_table(source)],
        "warn_seconds": limits[0],
        "error_seconds": limits[1],
    }
    relation = session.adapter.Relation.create_from(session.config, source)
    if query := getattr(source, "loaded_at_query", None):
        entry["sql"] = re.sub(r"\{\{-?\s*this\s*-?\}\}", lambda _: str(relation), query)
    elif source.loaded_at_field:
        where = f" where {rule.filter}" if rule.filter else ""
        entry["sql"] = f"select max({source.loaded_at_field}) as newest from {relation}{where}"
    return entry | (
        {"sql": session.names.without_databases(entry["sql"])} if "sql" in entry else {}
    )


def constraints_of(compiler: NodeCompiler, node: Any) -> list[Message]:
    """Those of an enforced contract. Iceberg enforces none, so each becomes a check."""
    if node.resource_type != "model" or not node.config.contract.enforced:
        return []
    stated = [
        (one, [column.name]) for column in node.columns.values() for one in column.constraints
    ]
    stated += [(one, one.columns) for one in node.constraints]
    find_node = compiler.manifest.find_node_from_ref_or_source
    found: list[Message] = []
    for constraint, columns in stated:
        kind = str(constraint.type.value)
        if kind in ("not_null", "primary_key"):
            found += [{"kind": "not_null", "columns": [column]} for column in columns]
        if kind in ("unique", "primary_key"):
            found.append({"kind": "unique", "columns": columns})
        if kind == "check" and constraint.expression:
            found.append({"kind": "check", "columns": [], "sql": constraint.expression})
        names_parent = kind == "foreign_key" and constraint.to and constraint.to_columns
        if names_parent and (parent := find_node(constraint.to)):
            other = {"table": own_table(parent), "to": constraint.to_columns}
            found.append({"kind": "references", "columns": columns, **other})
    return found


def keys_by_test(compiler: NodeCompiler) -> dict[str, list[str]]:
    """For each model that has just one test of uniqueness, over all its rows."""
    keys: dict[str, set[tuple[str, ...]]] = {}
    for node in compiler.manifest.nodes.values():
        metadata = getattr(node, "test_metadata", None)
        if metadata is None or not node.attached_node or node.config.where:
            continue
        if metadata.name == "unique":
            columns = steps.columns_named(metadata.kwargs.get("column_name"))
        elif metadata.name == "unique_combination_of_columns":
            columns = steps.columns_named(metadata.kwargs.get("combination_of_columns"))
        else:
            continue
        keys.setdefault(node.attached_node, set()).add(tuple(columns))
    return {model: list(found.pop()) for model, found in keys.items() if len(found) == 1}
