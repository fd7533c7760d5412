"""A stand-in for the Python iceberg-ops, on PyIceberg alone, for the tests and the benchmarks.

It is written from that tool's documented behaviour: each `ctx` call is a commit of its own, a
history row is written by an overwrite of its key, and the history is read again after each step.
It has no lock and no checksum, and it sees only `.py` revisions.
"""

import argparse
import re
import runpy
import sqlite3  # noqa: F401  On conda's Python it cannot be loaded after PyArrow.
import sys
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa
from pyiceberg.catalog import Catalog
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.types import IcebergType, NestedField, StringType

HISTORY_NAMESPACE = "_iceberg_ops"
HISTORY = f"{HISTORY_NAMESPACE}.migration_history"
HISTORY_COLUMNS = ["version", "namespace", "description", "applied_at", "status", "error"]
HISTORY_PROPERTIES = {
    "write.metadata.metrics.column.version": "full",
    "write.metadata.metrics.column.namespace": "full",
    "commit.retry.num-retries": "20",
    "commit.retry.max-wait-ms": "5000",
}


class Failure(Exception):
    """Ends the command with exit code 1."""


@dataclass(frozen=True)
class Context:
    """The `ctx` methods that the tests and the benchmarks use."""

    catalog: Catalog
    namespace: str

    def load_table(self, name: str) -> Table:
        return self.catalog.load_table((self.namespace, name))

    def create_table_if_not_exists(self, name: str, schema: Schema) -> Table:
        self.catalog.create_namespace_if_not_exists(self.namespace)
        return self.catalog.create_table_if_not_exists((self.namespace, name), schema)

    def drop_table_if_exists(self, name: str) -> None:
        if self.catalog.table_exists((self.namespace, name)):
            self.catalog.drop_table((self.namespace, name))

    def add_column(self, table: str, name: str, field_type: IcebergType) -> None:
        self.load_table(table).update_schema().add_column(name, field_type).commit()

    def enforce_rename(self, table: str, old_name: str, new_name: str) -> None:
        self.load_table(table).update_schema().rename_column(old_name, new_name).commit()

    def delete_column(self, table: str, name: str) -> None:
        self.load_table(table).update_schema().delete_column(name).commit()


@dataclass(frozen=True)
class History:
    catalog: Catalog
    namespace: str

    def rows(self) -> dict[str, dict[str, str]]:
        """The newest row of each version."""
        if not self.catalog.table_exists(HISTORY):
            return {}
        scan = self.catalog.load_table(HISTORY).scan(f"namespace = '{self.namespace}'")
        return {row["version"]: row for row in scan.to_arrow().sort_by("applied_at").to_pylist()}

    def applied(self) -> set[str]:
        return {version for version, row in self.rows().items() if row["status"] == "applied"}

    def record(self, revision: Any, status: str, error: str | None = None) -> None:
        now = datetime.now(timezone.utc).isoformat(timespec="microseconds")
        values = [revision.version, self.namespace, revision.description, now, status, error]
        table = self._table()
        table.overwrite(
            pa.table([[value] for value in values], schema=table.schema().as_arrow()),
            f"version = '{revision.version}' and namespace = '{self.namespace}'",
        )

    def _table(self) -> Table:
        if self.catalog.table_exists(HISTORY):
            return self.catalog.load_table(HISTORY)
        fields = (
            NestedField(number, name, StringType(), required=name not in ("description", "error"))
            for number, name in enumerate(HISTORY_COLUMNS, 1)
        )
        self.catalog.create_namespace_if_not_exists(HISTORY_NAMESPACE)
        return self.catalog.create_table(HISTORY, Schema(*fields), properties=HISTORY_PROPERTIES)


def load_revisions(folder: Path) -> dict[str, Any]:
    # Revisions import these two names, which must not come from the package under test.
    module = ModuleType("iceberg_ops.migration")
    vars(module).update(BaseMigration=object, MigrationContext=Context)
    sys.modules.update({"iceberg_ops": ModuleType("iceberg_ops"), module.__name__: module})
    files = sorted(file for file in folder.iterdir() if re.fullmatch(r"\d{4}_.+\.py", file.name))
    return {file.name[:4]: runpy.run_path(str(file))["Migration"]() for file in files}


@dataclass(frozen=True)
class Runner:
    context: Context
    history: History
    revisions: dict[str, Any]

    def status(self) -> None:
        rows = self.history.rows()
        for version in sorted(rows.keys() | self.revisions.keys()):
            if version not in rows:
                print(f"[{'pending':11}] {version} - {self.revisions[version].description}")
                continue
            row = rows[version]
            status = row["status"].replace("failed", "FAILED")
            missing = "" if version in self.revisions else " (migration file missing)"
            print(f"[{status:11}] {version} - {row['description']}  ({row['applied_at']}){missing}")

    def migrate(self, target: str | None) -> None:
        applied = self.history.applied()
        for revision in self._pending(applied, target):
            try:
                revision.upgrade(self.context)
            except Exception as error:
                self.history.record(revision, "failed", f"{type(error).__name__}: {error}"[:2000])
                raise Failure(f"{revision.version} failed: {error}") from error
            self.history.record(revision, "applied")
            print(f"[ok] {revision.version} applied.")
            applied.add(revision.version)
            if self.history.applied() != applied:
                raise Failure("another run is applying revisions")

    def stamp(self, target: str | None) -> None:
        for revision in self._pending(self.history.applied(), target):
            self.history.record(revision, "applied")
            print(f"[ok] Stamped {revision.version} - {revision.description}")

    def rollback(self, target: str | None) -> None:
        applied = sorted(self.history.applied(), reverse=True)
        versions = [version for version in applied if version > target] if target else applied[:1]
        if missing := set(versions) - self.revisions.keys():
            raise Failure(f"{min(missing)} has no file")
        for version in versions:
            self.revisions[version].downgrade(self.context)
            self.history.record(self.revisions[version], "rolled_back")
            print(f"[ok] {version} rolled back.")

    def _pending(self, applied: set[str], target: str | None) -> list[Any]:
        return [
            revision
            for version, revision in self.revisions.items()
            if version not in applied and version <= (target or version)
        ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--catalog", choices=["sqlite"], required=True)
    parser.add_argument("--db-path", type=Path, required=True)
    parser.add_argument("--warehouse", type=Path, required=True)
    parser.add_argument("--namespace", required=True)
    parser.add_argument("command", choices=["status", "migrate", "stamp", "rollback"])
    parser.add_argument("--target", type=lambda digits: digits.zfill(4))
    arguments = parser.parse_args()

    catalog = SqlCatalog(
        "local",
        uri=f"sqlite:///{arguments.db_path.absolute()}",
        warehouse=f"file://{arguments.warehouse.absolute()}",
    )
    runner = Runner(
        Context(catalog, arguments.namespace),
        History(catalog, arguments.namespace),
        load_revisions(Path("migrations")),
    )
    try:
        if arguments.command == "status":
            runner.status()
        else:
            getattr(runner, arguments.command)(arguments.target)
    except Failure as failure:
        print(f"Error: {failure}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
