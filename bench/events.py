"""The input table that the benchmarks share: five mixed columns, as a function of the id."""

from pathlib import Path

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

from bench.bare_duckdb import PARQUET, connect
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
# Decodes every column, and does little else.
TOTALS = """
    select count(*)::text, sum(id)::text, sum(customer_id)::text, sum(strlen(page))::text,
           sum(amount)::text, sum(epoch_us(happened_at))::text
    from {}
"""


def data_files(settings: Settings, rows: int, files: int = 8, first: int = 0) -> list[Path]:
    """Parquet files with `rows` ids from `first` on, in the order of the ids."""
    folder = settings.cached(
        f"events-{first}-{rows}-{files}",
        ROWS,
        lambda folder: _generate(folder, first, rows, min(files, rows)),
    )
    return sorted(folder.glob("*.parquet"))


def table(project: Project, name: str, files: list[Path], version: TableVersion = 2) -> TableWriter:
    writer = TableWriter(project.warehouse / name, SCHEMA, version)
    writer.append([parquet_file(file) for file in files])
    return writer


def register(settings: Settings, project: Project, rows: int) -> None:
    """Gives the project a table `events`."""
    files = data_files(settings, rows)
    project.register("events", table(project, "events", files).write_metadata())


def _generate(folder: Path, first: int, rows: int, count: int) -> None:
    field_ids = {field.name: field.field_id for field in SCHEMA.fields}
    options = f"{PARQUET}, field_ids {field_ids}"
    with connect() as connection:
        for index in range(count):
            connection.execute(
                f"copy ({ROWS}) to $path ({options})",
                {
                    "first": first + rows * index // count,
                    "end": first + rows * (index + 1) // count,
                    "path": str(folder / f"{first}-{index:06}.parquet"),
                },
            )
