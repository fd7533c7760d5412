"""What the core needs to build one model, snapshot or seed."""

from __future__ import annotations

from functools import cache
from typing import Any

from reble._bridge import Message
from reble._dbt import statements, steps
from reble._dbt.compiler import Ask, NodeCompiler, Rendering, own_table
from reble._dbt.errors import NotRunnable
from reble._dbt.hooks import hooks_of
from reble._dbt.seeds import seed_entry
from reble._dbt.session import Session
from reble._dbt.templates import digest
from reble._dbt.trace import Trace

_KINDS = {
    "table": "table",
    "view": "view",
    "materialized_view": "view",
    "dynamic_table": "view",
    "ephemeral": "inline",
}
# With these, a project changes what dbt's own materialisations do.
_TABLE_MACROS = ("create_table_as", "create_view_as", "get_create_table_as_sql")
_STEP_MACROS = {
    "incremental": (
        *(f"get_{kind}_sql" for kind in ("merge", "delete_insert_merge", "insert_into")),
        *(
            f"get_incremental_{kind}_sql"
            for kind in ("default", "append", "merge", "delete_insert", "insert_overwrite")
        ),
        "get_incremental_microbatch_sql",
    ),
    "snapshot": (
        *("snapshot_staging_table", "build_snapshot_table", "snapshot_merge_sql"),
        *("snapshot_timestamp_strategy", "snapshot_check_strategy", "equals"),
    ),
    "seed": ("create_csv_table", "load_csv_rows"),
}
_MAY_HOLD_CLOCK = ("begin", "predicates", "incremental_predicates")


class CompileError(Exception):
    """dbt itself cannot compile the node."""


def _refuse_custom_ways(compiler: NodeCompiler, node: Any) -> None:
    session, way = compiler.session, node.config.materialized
    if getattr(node, "language", "sql") != "sql":
        raise NotRunnable("it is a Python model")
    if way not in _KINDS and way not in _STEP_MACROS:
        raise NotRunnable(f"it has the materialisation {way}")
    for parent in compiler.parents(node):
        if parent.resource_type == "function":
            raise NotRunnable(f"it calls the function {parent.name}")
    if way != "ephemeral" and (macro := _replacing_macro(session, way)):
        raise NotRunnable(f"the macro {macro} replaces dbt's own")


@cache
def _replacing_macro(session: Session, way: str) -> str | None:
    root, manifest = session.config.project_name, session.manifest
    chosen = manifest.find_materialization_macro_by_name(root, way, session.dialect)
    if chosen is not None and not session.is_builtin(chosen.package_name):
        return f"{chosen.package_name}.{chosen.name}"
    for package in (root, *(session.config.get_macro_search_order("dbt") or ())):
        for name in (*_TABLE_MACROS, *_STEP_MACROS.get(way, ())):
            for prefix in ("", f"{session.dialect}__", "default__"):
                macro = f"{package}.{prefix}{name}"
                if f"macro.{macro}" in manifest.macros and not session.is_builtin(package):
                    return macro
    return None


def _rule(compiler: NodeCompiler, node: Any) -> Message:
    way = node.config.materialized
    if way == "snapshot":
        return steps.snapshot_rule(compiler, node)
    if way == "incremental" and not node.config.full_refresh:
        return steps.incremental_rule(compiler.session, node)
    return {"kind": _KINDS.get(way, "table")}


def _shape(compiler: NodeCompiler, node: Any) -> Message:
    """All that shapes its table, besides its SQL."""
    shape = _rule(compiler, node)
    partitions = steps.partitions_of(node.config)
    if partitions and all(steps.column_named(term) for _, term in partitions):
        shape["partition_by"] = ", ".join(
            f"{unit}({term})" if unit else term for unit, term in partitions
        )
    if node.resource_type == "model" and node.config.contract.enforced:
        shape["contract"] = [
            {"name": column.name.strip('"`'), "type": column.data_type or "?"}
            for column in node.columns.values()
        ]
    return shape


def _late_digest(compiler: NodeCompiler, node: Any, used: Trace) -> str:
    """Stands for SQL that cannot be known yet: it changes with all that may go into it."""
    templates, template = compiler.templates, compiler.template_of(node)
    names = templates.names_used(template, used)
    config = node.config.to_dict(omit_none=True)
    nodes = compiler.with_inlined(node)
    words = templates.strings_used(template, used)
    read_keys = words if "config" in names else frozenset()
    set_here = names & set(_MAY_HOLD_CLOCK)
    return digest(
        templates.digest_of(template, used),
        own_table(node),
        [identity_of(parent) for one in nodes for parent in compiler.parents(one)],
        [compiler.session.target[key] for key in ("name", "schema")] if "target" in names else "",
        # What the template sets itself may hold the clock, and is covered by its text.
        {
            key: config[key]
            for key in sorted(config)
            if (key in read_keys or key in _MAY_HOLD_CLOCK) and key not in set_here
        },
        [node.meta, config.get("meta")] if any("meta" in word for word in words) else "",
        [column.to_dict() for column in node.columns.values()]
        if {"model", "columns"} <= names
        else "",
    )


def identity_of(node: Any) -> list[Any]:
    """What a reader's SQL can take from it."""
    if not hasattr(node, "identifier"):
        return [node.unique_id]
    is_inline = getattr(node, "is_ephemeral_model", False)
    place = node.relation_name if node.resource_type == "source" else own_table(node)
    return [node.name, place, is_inline, node.config.get("event_time")]


def _sql(compiler: NodeCompiler, node: Any, shape: Message, used: Trace) -> Message:
    has_memory = shape["kind"] in ("append", "merge", "by_time")
    renderings = [
        compiler.render(node, None, remembers)
        for remembers in ((True, False) if has_memory else (None,))
    ]
    passed_over = [
        f"{statements.verb(one)} in a macro" for each in renderings for one in each.passed_over
    ]
    if any(rendering.is_late for rendering in renderings):
        reach = compiler.templates.reach_of(compiler.template_of(node))
        for rendering in renderings:
            reach.add(rendering.used)
        used.add(reach)
        questions = [question for each in renderings for question in each.questions]
        return {
            "sql": node.raw_code,
            "late": _late_digest(compiler, node, reach),
            "reads": [question["table"] for question in questions if "table" in question],
            "asks": [question["sql"] for question in questions if "sql" in question],
            "passed_over": passed_over,
        }
    for rendering in renderings:
        if rendering.problem:
            raise CompileError(rendering.problem)
    entry: Message = {"sql": renderings[0].sql, "passed_over": passed_over}
    if renderings[-1].sql != entry["sql"]:
        _refuse_changing_batches(shape)
        entry["first_sql"] = renderings[-1].sql
    return entry


def _refuse_changing_batches(shape: Message) -> None:
    if shape["kind"] == "by_time":
        raise NotRunnable("a microbatch model's SQL depends on is_incremental()")


def model_entry(compiler: NodeCompiler, node: Any, used: Trace) -> Message:
    """Raises NotRunnable or CompileError. `used` gains what a later rendering may use."""
    _refuse_custom_ways(compiler, node)
    is_stored = node.config.materialized != "ephemeral"
    hooks = hooks_of(compiler, node) if is_stored else None
    if node.resource_type == "seed":
        entry = seed_entry(compiler.session, node)
    else:
        shape = _shape(compiler, node)
        entry = shape | _sql(compiler, node, shape, used)
    if hooks:
        entry["passed_over"] = sorted({*entry.get("passed_over", ()), *hooks.passed_over})
        entry |= {"options": hooks.options} if hooks.options else {}
    return entry


def render_model(compiler: NodeCompiler, node: Any, ask: Ask) -> tuple[Message, Rendering]:
    """The entry of a late model, as the warehouse makes it now."""
    shape = _shape(compiler, node)
    has_memory = shape["kind"] in ("append", "merge", "by_time")
    remembers = ask({"call": "remembers"}) if has_memory else None
    rendering = compiler.render(node, ask, remembers)
    is_batched = shape["kind"] == "by_time" and not rendering.clock
    if is_batched and compiler.render(node, ask, not remembers).sql != rendering.sql:
        _refuse_changing_batches(shape)
    return shape | {"sql": rendering.sql}, rendering
