"""Makes views ephemeral, for `dbt.views: inline`, where nothing needs them to be tables."""

from __future__ import annotations

from typing import Any

from reble._dbt.templates import Templates

_LOOKING_MACROS = frozenset(
    f"macro.dbt.{name}"
    for name in ("statement", "get_columns_in_relation", "get_columns_in_query", "load_relation")
)
_LOOKING_NAMES = frozenset({"get_relation", "get_column_schema_from_query"})


def _is_plain_view(node: Any) -> bool:
    """Hooks and a contract belong to a build."""
    config = node.config
    return (
        node.resource_type == "model"
        and config.materialized == "view"
        and not (config.pre_hook or config.post_hook or config.get("sql_header"))
        and not config.contract.enforced
    )


def _may_look(templates: Templates, node: Any) -> bool:
    """A macro cannot ask the warehouse about a model that is not in it."""
    reach = templates.reach_of(node.raw_code)
    return bool(
        reach.macros & _LOOKING_MACROS
        or templates.names_used(node.raw_code, reach) & _LOOKING_NAMES
    )


def inline_views(manifest: Any, templates: Templates) -> None:
    nodes = manifest.nodes
    looking = [node for node in nodes.values() if _may_look(templates, node)]
    # A unit test takes its inputs' column types from their tables.
    looking += [
        nodes[key]
        for test in manifest.unit_tests.values()
        for key in test.depends_on_nodes
        if key in nodes
    ]
    stored = {key for node in looking for key in node.depends_on_nodes}
    for key, node in nodes.items():
        if key not in stored and _is_plain_view(node):
            node.config.materialized = "ephemeral"
