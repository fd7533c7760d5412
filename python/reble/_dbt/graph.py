"""The project's nodes as selectors and reports see them."""

from __future__ import annotations

from typing import Any

from reble._bridge import Message
from reble._dbt.adapter import file_behind
from reble._dbt.compiler import NodeCompiler, is_inline, own_table
from reble._engines.failure import Failure
from reble.errors import EXIT_LINEAGE

_SELECTABLE_CONFIG = ("materialized", "schema", "incremental_strategy", "unique_key", "severity")


def _selectable(config: Any) -> dict[str, str]:
    values = {key: config.get(key) for key in (*_SELECTABLE_CONFIG, "group")}
    values |= {f"meta.{key}": value for key, value in (config.get("meta") or {}).items()}
    return {key: str(value) for key, value in values.items() if isinstance(value, str | int)}


def node_entry(compiler: NodeCompiler, node: Any) -> Message:
    entry = {
        "id": node.unique_id,
        "name": node.name,
        "fqn": node.fqn,
        "file": compiler.session.file_of(node.package_name, node.original_file_path),
        "tags": list(getattr(node, "tags", None) or node.config.get("tags") or ()),
        "parents": sorted(node.depends_on_nodes),
        "config": _selectable(node.config),
    }
    if node.resource_type == "exposure":
        owner = node.owner.name or node.owner.email
        entry["exposure"] = {
            "name": node.name,
            "label": node.label,
            "type": str(node.type),
            "url": node.url,
            "owner": ", ".join(owner) if isinstance(owner, list) else owner,
        }
    return entry


def refuse_shared_tables(compiler: NodeCompiler) -> None:
    """Two databases may each have a table of one name, and a catalog has only one."""
    manifest = compiler.manifest
    read = {key for node in manifest.nodes.values() for key in node.depends_on_nodes}
    tables = [node for node in manifest.nodes.values() if node.is_refable and not is_inline(node)]
    tables += [s for key, s in manifest.sources.items() if key in read and not file_behind(s)]
    first: dict[str, Any] = {}
    for node in tables:
        name = ".".join(own_table(node))
        other = first.setdefault(name.lower(), node)
        if str(other.database).lower() != str(node.database).lower():
            file = compiler.session.file_of(node.package_name, node.original_file_path)
            raise Failure(
                f"{file}: {node.unique_id} in the database {node.database} and {other.unique_id} "
                f"in {other.database} would both be the table {name}",
                "a catalog has no databases, so give one of them another schema",
                code=EXIT_LINEAGE,
            )
