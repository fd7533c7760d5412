"""Iceberg views, as the specification and Java's JDBC catalog store them."""

from __future__ import annotations

import gzip
import json
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

from harness import Project, qualified


def view_schema(columns: str) -> dict:
    """From text such as "id long, name string"."""
    fields = [
        {"id": number, "name": name, "type": kind, "required": False}
        for number, (name, kind) in enumerate(
            (column.rsplit(" ", 1) for column in columns.split(", ")), 1
        )
    ]
    return {"type": "struct", "schema-id": 0, "fields": fields}


def view_version(texts: dict[str, str], space: str, catalog: str | None = None) -> dict:
    return {
        "version-id": 2,
        "schema-id": 0,
        "timestamp-ms": 1_700_000_000_000,
        "summary": {},
        "default-namespace": space.split(".") if space else [],
        **({"default-catalog": catalog} if catalog else {}),
        "representations": [
            {"type": "sql", "dialect": dialect, "sql": sql} for dialect, sql in texts.items()
        ],
    }


def put_view(
    project: Project,
    name: str,
    columns: str,
    sql: str | dict[str, str],
    space: str = "default",
    catalog: str | None = None,
    properties: dict[str, str] | None = None,
) -> Path:
    """Create or replace a view in the project's SQLite catalog. `space` is its default one."""
    texts = sql if isinstance(sql, dict) else {"duckdb": sql}
    outdated = view_version({"duckdb": "select 'outdated'"}, space) | {"version-id": 1}
    metadata = {
        "view-uuid": str(uuid.uuid4()),
        "format-version": 1,
        "location": project.warehouse.as_uri(),
        "current-version-id": 2,
        "properties": properties or {},
        "schemas": [view_schema(columns)],
        "versions": [outdated, view_version(texts, space, catalog)],
        "version-log": [],
    }
    file = project.warehouse / f"{uuid.uuid4()}.gz.metadata.json"
    file.write_bytes(gzip.compress(json.dumps(metadata).encode()))
    with closing(sqlite3.connect(project.catalog_file)) as database, database:
        known = [row[1] for row in database.execute("pragma table_info(iceberg_tables)")]
        if "iceberg_type" not in known:
            database.execute("alter table iceberg_tables add column iceberg_type varchar(5)")
        database.execute(
            "insert or replace into iceberg_tables (catalog_name, table_namespace, table_name,"
            " metadata_location, iceberg_type) values ('reble', ?, ?, ?, 'VIEW')",
            [*qualified(name).rsplit(".", 1), file.as_uri()],
        )
    return file
