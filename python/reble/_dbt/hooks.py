"""Sorts hooks into those that change no row, options that we set, and those that we refuse."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from dbt.clients.jinja import get_rendered

from reble._dbt import statements
from reble._dbt.compiler import NodeCompiler
from reble._dbt.errors import NotRunnable
from reble._dbt.warehouse import Warehouse

# These hold for one session of DuckDB, and so for one model.
_SESSION_OPTIONS = ("timezone", "calendar", "integer_division", "ieee_floating_point_ops")
_LITERAL = re.compile(r"((date|timestamp) )?'[^']*'(::\w+)?|-?[\d.]+|true|false|utc", re.IGNORECASE)


@dataclass
class Hooks:
    options: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)


def _is_set_for_project(compiler: NodeCompiler, name: str, value: str) -> bool:
    given = compiler.session.settings["engine_settings"]
    return {key.lower(): text.lower() for key, text in given.items()}.get(name) == value.strip(
        "'\""
    ).lower()


def refuse_option(compiler: NodeCompiler, where: str, name: str, value: str) -> None:
    if not statements.is_neutral(name) and not _is_set_for_project(compiler, name, value):
        raise NotRunnable(
            f"{where} sets {name}, which can change rows; give it the same value under "
            "engines.duckdb.settings in reble.yml"
        )


def _statements_of(
    compiler: NodeCompiler, node: Any, template: str, where: str, comes_first: bool
) -> list[str]:
    if "{" not in template:
        return statements.split(template)
    found: list[str] = []
    is_incremental = node.config.materialized == "incremental"
    for remembers in (False, True) if is_incremental else (True,):
        own = (node.schema, node.identifier)
        warehouse = Warehouse(compiler.session.target["database"], None, own, remembers)
        hook = compiler.observe(template, warehouse, lambda: _render(compiler, node, template))
        # What it does with real answers, or after real results, cannot be seen here.
        if hook.is_late or "results" in compiler.templates.names_used(template, hook.used):
            reach = compiler.templates.own_macros(compiler.templates.reach_of(template).macros)
            if any(map(statements.mentions_write, [template, *(one.macro_sql for one in reach)])):
                raise NotRunnable(f"{where} may write, depending on what it finds")
            if comes_first and (
                hook.problem or any(map(statements.option_of, statements.split(hook.sql)))
            ):
                raise NotRunnable(
                    f"{where} may set an option from what it finds, or from the clock"
                )
        elif hook.problem:
            raise NotRunnable(f"{where} cannot be compiled: {hook.problem}")
        found += [*statements.split(hook.sql), *hook.passed_over]
    return list(dict.fromkeys(found))


def _render(compiler: NodeCompiler, node: Any, template: str) -> str:
    context = compiler.context_of(node)
    schemas = [compiler.session.target["schema"]]
    context |= {"results": [], "schemas": schemas, "database_schemas": []}
    return str(get_rendered(template, context, node))


def _sort(compiler: NodeCompiler, node: Any, template: str, kind: str, hooks: Hooks) -> None:
    where = f"its {kind}" if node.resource_type != "operation" else f"this {kind} hook"
    # After the build, an option can reach only the models that dbt happens to run next.
    comes_first = kind not in ("post-hook", "on-run-end")
    for statement in _statements_of(compiler, node, template, where, comes_first):
        name, value = statements.option_of(statement) or ("", "")
        is_applied = name in _SESSION_OPTIONS or name.startswith("variable ")
        if is_applied and _LITERAL.fullmatch(value) and kind in ("pre-hook", "sql_header"):
            hooks.options.append(f"{name} = {value}")
            continue
        if name.startswith("variable ") and comes_first:
            raise NotRunnable(f"{where} runs {statements.quoted(statement)}")
        if name and comes_first:
            refuse_option(compiler, where, name, value)
        elif not name and not statements.changes_no_row(statement):
            raise NotRunnable(f"{where} runs {statements.quoted(statement)}")
        hooks.passed_over.append(f"{statements.verb(statement)} in a {kind}")


def hooks_of(compiler: NodeCompiler, node: Any) -> Hooks:
    """Raises NotRunnable for one that could change rows."""
    hooks = Hooks()
    if node.resource_type == "operation":
        _sort(compiler, node, node.raw_code, node.tags[0], hooks)
        return hooks
    if header := node.config.get("sql_header"):
        _sort(compiler, node, header, "sql_header", hooks)
    for kind, listed in (("pre-hook", node.config.pre_hook), ("post-hook", node.config.post_hook)):
        for hook in listed:
            _sort(compiler, node, hook.sql, kind, hooks)
    if node.config.get("grants"):
        hooks.passed_over.append("grants")
    return hooks
