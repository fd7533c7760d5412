"""The input table that the benchmarks share: five mixed columns, as a function of the id."""

from pathlib import Path

import duckdb
from pyiceberg.schema import Schema
from pyiceberg.typedef import TableVersion
from pyiceberg.types import (
    DecimalType,
    IntegerType,
    LongType,
    NestedField,
    StringType,
    TimestampType,
)

from bench.iceberg_table import TableWriter, parquet_file
from bench.project import Project
from bench.settings import Settings

SCHEMA = Schema(
    NestedField(1, "id", LongType()),
    NestedField(2, "customer_id", IntegerType()),
    NestedField(3, "page", StringType()),
    NestedField(4, "amount", DecimalType(12, 2)),
    NestedField(5, "happened_at", TimestampType()),
)
ROWS = """
    select id,
           (hash(id, 1) % 1000000)::int as customer_id,
           '/products/' || hash(id, 2) % 5000 as page,
           ((hash(id, 3) % 100000)::int * 0.01)::decimal(12, 2) as amount,
           make_timestamp(1735689600000000 + id * 250000) as happened_at
    from range($first, $end) ids(id)
"""
MOST_FILES = 8


def connect() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("set enable_progress_bar = false")
    return connection


def data_files(settings: Settings, rows: int) -> list[Path]:
    """Parquet files with the ids from 0 up to `rows`."""
    folder = settings.cached(f"events-{rows}", ROWS, lambda folder: _generate(folder, rows))
    return sorted(folder.glob("*.parquet"))


def table(project: Project, name: str, files: list[Path], version: TableVersion = 2) -> TableWriter:
    writer = TableWriter(project.warehouse / name, SCHEMA, version)
    writer.append([parquet_file(file) for file in files])
    return writer


def register(settings: Settings, project: Project, rows: int) -> None:
    """Gives the project a table `events`."""
    files = data_files(settings, rows)
    project.register("events", table(project, "events", files).write_metadata())


def _generate(folder: Path, rows: int) -> None:
    field_ids = {field.name: field.field_id for field in SCHEMA.fields}
    options = f"format parquet, compression zstd, compression_level 1, field_ids {field_ids}"
    count = min(MOST_FILES, rows)
    with connect() as connection:
        for index in range(count):
            connection.execute(
                f"copy ({ROWS}) to $path ({options})",
                {
                    "first": rows * index // count,
                    "end": rows * (index + 1) // count,
                    "path": str(folder / f"{index}.parquet"),
                },
            )
