"""The core's catalog operations, carried out on any PyIceberg catalog."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from pyiceberg.catalog import Catalog, MetastoreCatalog
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.schema import Schema
from pyiceberg.serializers import Compressor
from pyiceberg.table import Table
from pyiceberg.typedef import IcebergBaseModel, Identifier

from iceberg_ops import _moves
from iceberg_ops._commit import commit_change
from reble._bridge import Message

# The namespace, its levels joined by dots, and the table's own name.
TableName = list[str]


@contextmanager
def _listing(name: str, found: list[TableName]) -> Iterator[None]:
    """Passes over a namespace that is gone, and notes one that is closed to us."""
    try:
        with suppress(NoSuchNamespaceError):
            yield
    except Exception as failure:
        # Glue's is a class that boto3 makes at run time.
        if type(failure).__name__ not in ("ForbiddenError", "AccessDeniedException"):
            raise
        found.append([name])


class CatalogAdapter:
    """Each public method is an operation of the protocol, and takes its fields."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def list_tables(self) -> list[TableName]:
        """A namespace that may not be listed is given by itself, in place of its tables."""
        tables: list[TableName] = []
        pending = list(self._catalog.list_namespaces())
        # A catalog without nesting may ignore the parent, and list the top level again.
        seen: set[Identifier] = set()
        while pending:
            namespace = pending.pop()
            if namespace in seen:
                continue
            seen.add(namespace)
            name = ".".join(namespace)
            with _listing(name, tables):
                tables += [[name, table[-1]] for table in self._catalog.list_tables(namespace)]
            with _listing(f"{name}.*", tables):
                pending += self._catalog.list_namespaces(namespace)
        return sorted(tables)

    def load_table(self, table: TableName) -> Message | None:
        found = self._find(table)
        if found is None:
            return None
        return {
            "metadata-location": found.metadata_location,
            "metadata": self._metadata(found),
            "vended": self._vended(found),
        }

    def commit(
        self,
        table: TableName,
        base: str | None,
        requirements: list[Message],
        updates: list[Message],
    ) -> Message:
        current = self._find(table)
        if base != (None if current is None else current.metadata_location):
            event = "created" if base is None else "dropped" if current is None else "changed"
            return {"outcome": "conflict", "reason": f"{'.'.join(table)} was {event} meanwhile"}
        return commit_change(self._catalog, _identifier(table), current, requirements, updates)

    def drop_table(self, table: TableName, location: str) -> bool:
        try:
            return _moves.drop(self._catalog, _identifier(table), location)
        except NoSuchTableError:
            return False

    def rename_table(self, table: TableName, to: TableName) -> None:
        _moves.rename(self._catalog, _identifier(table), _identifier(to))

    def register_table(self, table: TableName, location: str) -> None:
        self._catalog.register_table(_identifier(table), location)

    def ensure_namespace(self, namespace: str) -> None:
        self._ensure_levels(tuple(namespace.split(".")))

    def place_table(self, table: TableName) -> Message:
        if not isinstance(self._catalog, MetastoreCatalog):
            return self._staged_place(table)
        try:
            return {"location": self._catalog._resolve_table_location(None, table[0], table[1])}
        except NoSuchNamespaceError:
            # Catalogs differ in their layout, so ask this one as if the namespace were new.
            probe = copy.copy(self._catalog)
            vars(probe)["load_namespace_properties"] = lambda namespace: {}
            return {"location": probe._resolve_table_location(None, table[0], table[1])}

    def storage_properties(self) -> dict[str, str]:
        return _as_text(self._catalog.properties)

    def _vended(self, table: Table) -> dict[str, str]:
        """What a server has added to the catalog's properties, for this table's files."""
        if isinstance(self._catalog, MetastoreCatalog):
            return {}
        known = self.storage_properties().items() | table.properties.items()
        return dict(_as_text(table.io.properties).items() - known)

    def _find(self, table: TableName) -> Table | None:
        try:
            return _moves.load(self._catalog, _identifier(table))
        except (NoSuchTableError, NoSuchNamespaceError):
            return None

    def _metadata(self, table: Table) -> str:
        # The file has what PyIceberg's model drops. A server's files may not be ours to read.
        partial = self._catalog.properties.get("snapshot-loading-mode") == "refs"
        if partial or isinstance(self._catalog, MetastoreCatalog):
            location = table.metadata_location
            with (
                table.io.new_input(location).open() as stored,
                Compressor.get_compressor(location).stream_decompressor(stored) as plain,
            ):
                return plain.read().decode()
        # The v3 model overrides this method in order to refuse.
        return IcebergBaseModel.model_dump_json(table.metadata)

    def _ensure_levels(self, levels: Identifier) -> None:
        if self._has_namespace(levels):
            return
        if len(levels) > 1:
            self._ensure_levels(levels[:-1])
        try:
            self._catalog.create_namespace(levels)
        except Exception:
            # A lost race surfaces as the database's own error in some catalogs.
            if not self._has_namespace(levels):
                raise

    def _has_namespace(self, levels: Identifier) -> bool:
        try:
            self._catalog.load_namespace_properties(levels)
        except NoSuchNamespaceError:
            return False
        return True

    def _staged_place(self, table: TableName) -> Message:
        try:
            staged = self._catalog.create_table_transaction(_identifier(table), Schema())
        except NoSuchNamespaceError:
            warehouse = self._catalog.properties.get("warehouse", "")
            if "://" not in warehouse:
                raise
            return {"location": "/".join([warehouse.rstrip("/"), *table])}
        return {"location": staged.table_metadata.location, "vended": self._vended(staged._table)}


def _as_text(properties: Mapping[str, object]) -> dict[str, str]:
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in properties.items()
        if isinstance(value, str | int | float)
    }


def _identifier(table: TableName) -> Identifier:
    return (*table[0].split("."), table[1])
