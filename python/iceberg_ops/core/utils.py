"""Small tasks on a PyIceberg table: rows in, snapshots out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timezone
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from iceberg_ops._errors import install_hint

if TYPE_CHECKING:
    from pyiceberg.table import Table

# PyIceberg nests one filter term for each composite key, and thousands overflow the stack.
_COMPOSITE_KEYS_PER_UPSERT = 1000


def create_arrow_table(schema: pa.Schema, rows: Iterable[Mapping[str, Any]]) -> pa.Table:
    """A key that a row lacks is null, and one that the schema lacks is ignored."""
    return pa.Table.from_pylist(list(rows), schema=schema)


def upsert_streaming(
    table: Table,
    source: Iterable[pa.RecordBatch],
    *,
    join_cols: list[str],
    batch_rows: int = 50_000,
) -> int:
    """Upsert batches, committing whenever `batch_rows` have gathered. Returns the rows read.

    A key that repeats within one commit raises ValueError; across commits the later row wins.
    """
    if batch_rows < 1:
        raise ValueError(f"batch_rows must be positive, not {batch_rows}")
    transforms = {str(field.transform) for field in table.spec().fields} - {"identity", "void"}
    if transforms and find_spec("pyiceberg_core") is None:
        needed = ", ".join(sorted(transforms))
        raise ImportError(f"writing {needed} needs pyiceberg-core; {install_hint('transforms')}")
    total = 0
    for rows in _gathered(source, batch_rows):
        _upsert(table, rows, join_cols)
        total += len(rows)
    return total


def rollback_to_snapshot(table: Table, snapshot_id: int) -> None:
    """Move main back to one of its ancestors. ValueError for any other id."""
    if table.refresh().snapshot_by_id(snapshot_id) is None:
        raise ValueError(f"snapshot {snapshot_id} was not found in {'.'.join(table.name())}")
    table.manage_snapshots().rollback_to_snapshot(snapshot_id).commit()


def get_snapshots(table: Table) -> list[dict[str, Any]]:
    """`snapshot_id`, `timestamp` (UTC, to the second), `schema_id` and `operation` of each."""
    return [
        {
            "snapshot_id": snapshot.snapshot_id,
            "timestamp": _utc_text(snapshot.timestamp_ms),
            "schema_id": snapshot.schema_id,
            "operation": "unknown"
            if snapshot.summary is None
            else snapshot.summary.operation.value,
        }
        for snapshot in table.refresh().snapshots()
    ]


def print_time_travel(table: Table) -> None:
    """Print all the rows of every snapshot, each under the schema that it was written with."""
    for snapshot in get_snapshots(table):
        print("Snapshot {snapshot_id}: {operation} at {timestamp}".format(**snapshot))
        try:
            rows = table.scan(snapshot_id=snapshot["snapshot_id"]).to_arrow()
        except Exception as failure:
            # Old snapshots may have lost their files; the rest are still worth seeing.
            print(f"  cannot be read: {failure}")
        else:
            _print_rows(rows)


def trace_field_history(table: Table, field_id: int) -> None:
    """Print the name, type and doc that a field had in each of the table's schemas."""
    print(f"Field {field_id}")
    for schema in table.refresh().metadata.schemas:
        state = "absent"
        if name := schema.find_column_name(field_id):
            field = schema.find_field(field_id)
            state = f"{name} {field.field_type}" + (f" ({field.doc})" if field.doc else "")
        print(f"  schema {schema.schema_id}: {state}")


def _gathered(source: Iterable[pa.RecordBatch], least_rows: int) -> Iterator[pa.Table]:
    batches: list[pa.RecordBatch] = []
    count = 0
    for batch in source:
        batches.append(batch)
        count += len(batch)
        if count >= least_rows:
            yield pa.Table.from_batches(batches)
            batches, count = [], 0
    if count:
        yield pa.Table.from_batches(batches)


def _upsert(table: Table, rows: pa.Table, key: list[str]) -> None:
    step = _COMPOSITE_KEYS_PER_UPSERT if len(key) > 1 else len(rows)
    # PyIceberg finds repeats only within each slice.
    if step < len(rows) and len(rows.group_by(key).aggregate([])) < len(rows):
        raise ValueError(f"duplicate values of {', '.join(key)} among the rows to upsert")
    head = table.current_snapshot()
    with table.transaction() as transaction:
        # PyIceberg matches rows under the head's schema, so the head must have the current one.
        if head is not None and head.schema_id != table.schema().schema_id:
            transaction.append(rows.slice(0, 0))
        for start in range(0, len(rows), step):
            transaction.upsert(rows.slice(start, step), join_cols=key)


def _utc_text(milliseconds: int) -> str:
    return f"{datetime.fromtimestamp(milliseconds // 1000, timezone.utc):%Y-%m-%dT%H:%M:%SZ}"


def _print_rows(rows: pa.Table) -> None:
    columns = [[name, *map(str, rows[name].to_pylist())] for name in rows.column_names]
    widths = [max(map(len, column)) for column in columns]
    for line in zip(*columns, strict=True):
        print("  " + "  ".join(map(str.ljust, line, widths)).rstrip())
