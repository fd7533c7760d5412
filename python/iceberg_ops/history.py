"""Reads and writes the table of applied revisions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from iceberg_ops._errors import ConcurrentMigrationError
from iceberg_ops._host import ask_core
from reble._bridge import without_none

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

__all__ = ["DEFAULT_META_NAMESPACE", "ConcurrentMigrationError", "MigrationHistory"]

DEFAULT_META_NAMESPACE = "_iceberg_ops"


class MigrationHistory:
    """`<meta_namespace>.migration_history`, which the first write creates.

    A write raises ConcurrentMigrationError if someone else has changed that version's row since
    this object last read the namespace.
    """

    def __init__(self, catalog: Catalog, meta_namespace: str = DEFAULT_META_NAMESPACE) -> None:
        self._catalog = catalog
        self._meta_namespace = meta_namespace
        # By namespace, then version: `applied_at` as last seen.
        self._seen: dict[str, dict[str, str]] = {}

    def get_all(self, namespace: str) -> list[dict[str, Any]]:
        """The latest row of each version, in order of version."""
        rows: list[dict[str, Any]] = self._ask("history_rows", namespace)
        self._seen[namespace] = {row["version"]: row["applied_at"] for row in rows}
        return rows

    def get_applied_versions(self, namespace: str) -> set[str]:
        return {row["version"] for row in self.get_all(namespace) if row["status"] == "applied"}

    def record_applied(self, version: str, namespace: str, description: str) -> None:
        self._record(version, namespace, description=description, status="applied")

    def record_rolled_back(self, version: str, namespace: str, description: str) -> None:
        self._record(version, namespace, description=description, status="rolled_back")

    def record_failed(self, version: str, namespace: str, description: str, error: str) -> None:
        self._record(version, namespace, description=description, status="failed", error=error)

    def _record(self, version: str, namespace: str, **row: str) -> None:
        seen = self._seen.get(namespace)
        expected = None if seen is None else seen.get(version, "")
        time = self._ask("history_record", namespace, version=version, expected=expected, **row)
        if seen is not None:
            seen[version] = time

    def _ask(self, call: str, namespace: str, **fields: str | None) -> Any:
        given = without_none(namespace=namespace, meta_namespace=self._meta_namespace, **fields)
        return ask_core(call, self._catalog, **given)
