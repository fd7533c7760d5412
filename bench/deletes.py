"""Scanning 10M rows of which 1% are deleted, for each kind of delete, against a clean table.

The four tables share their data files. The deleted rows are scattered over all of them.
"""

from functools import partial
from pathlib import Path

from bench import events
from bench.bare_duckdb import connect
from bench.delete_files import deletion_vectors, equality_deletes, position_deletes
from bench.process import Cost, expect
from bench.project import Project
from bench.report import Row, no_slower_than
from bench.settings import Settings
from bench.turns import costs_in_turn

ROUNDS = 5
DELETED = "hash(id, 4) % 100 = 0"
KINDS = {
    "by_position": "position delete files",
    "by_equality": "an equality delete file",
    "by_vector": "deletion vectors",
}


def measure(settings: Settings) -> list[Row]:
    rows = settings.scaled(10_000_000, least=10_000)
    project = Project(settings.binary, settings.scratch("deletes")).create()
    files = events.data_files(settings, rows)
    _register_tables(project, files)

    scans = [partial(_scan, project, "clean", _totals(files, "true"))]
    remaining = _totals(files, f"not ({DELETED})")
    scans += [partial(_scan, project, table, remaining) for table in KINDS]
    clean, *costs = costs_in_turn(settings, ROUNDS, scans)
    return [
        no_slower_than(f"Scan of {rows:,} rows, 1% in {kind}", cost, "No deletes", clean, 2.5)
        for kind, cost in zip(KINDS.values(), costs, strict=True)
    ]


def _register_tables(project: Project, files: list[Path]) -> None:
    with connect() as connection:
        deleted = connection.execute(
            "select filename, list(file_row_number), list(id) "
            f"from read_parquet(?) where {DELETED} group by filename order by filename",
            [list(map(str, files))],
        ).fetchall()
    positions = {file: rows for file, rows, _ in deleted}
    ids = sorted(key for _, _, keys in deleted for key in keys)

    folder = project.warehouse
    deletes = {
        "by_position": [
            position_deletes(folder / f"positions-{index}.parquet", {file: rows})
            for index, (file, rows) in enumerate(positions.items())
        ],
        "by_equality": [equality_deletes(folder / "keys.parquet", events.SCHEMA, {"id": ids})],
        "by_vector": deletion_vectors(folder / "vectors.puffin", positions),
    }
    project.register("clean", events.table(project, "clean", files).write_metadata())
    for name, delete_files in deletes.items():
        writer = events.table(project, name, files, version=3 if name == "by_vector" else 2)
        writer.delete(delete_files)
        project.register(name, writer.write_metadata())


def _totals(files: list[Path], condition: str) -> list[list[str]]:
    """The right answer, from plain DuckDB."""
    with connect() as connection:
        sql = events.TOTALS.format(f"read_parquet(?) where {condition}")
        return [list(row) for row in connection.execute(sql, [list(map(str, files))]).fetchall()]


def _scan(project: Project, table: str, totals: list[list[str]]) -> Cost:
    query = project.reble("query", events.TOTALS.format(table))
    expect(f"the totals of {table}", query.data["rows"], totals)
    return query.cost
