"""Sums up a table's rows without our program: PyIceberg plans the scan, and DuckDB reads."""

from pyiceberg.table import Table

from bench.bare_duckdb import connect, read_parquet


def table_hash(table: Table) -> str:
    """Depends on the columns and on every value, but not on the rows' order or files."""
    tasks = list(table.scan().plan_files())
    if not tasks:
        return "no rows"
    data = read_parquet(_local(task.file.file_path) for task in tasks)
    rows = f"select * from {data} d"
    if deletes := {_local(file.file_path) for task in tasks for file in task.delete_files}:
        rows += (
            f" anti join {read_parquet(deletes)} x"
            " on replace(x.file_path, 'file://', '') = d.filename and x.pos = d.file_row_number"
        )
    with connect() as connection:
        sql = f"select count(*), sum(hash(*columns(*))) from ({rows})"
        ((count, digest),) = connection.execute(sql).fetchall()
    columns = ", ".join(f"{field.name} {field.field_type}" for field in table.schema().fields)
    return f"{count} rows of {columns}, with the hash {digest}" if count else "no rows"


def _local(path: str) -> str:
    return path.removeprefix("file://")
