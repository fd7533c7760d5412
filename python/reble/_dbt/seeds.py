"""Gives a seed the column types that dbt would."""

from __future__ import annotations

import csv
import hashlib
import io
from pathlib import Path
from typing import Any

from dbt_common.clients import agate_helper

from reble._bridge import Message
from reble._dbt.errors import NotRunnable
from reble._dbt.limits import MAX_SEED_MIB, start_of
from reble._dbt.session import Session

# A longer one is known to the record by its digest alone.
_MAX_RECORDED_BYTES = 60_000
_SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "bars", ",": "commas"}


def seed_path(session: Session, node: Any) -> Path:
    return session.root / session.file_of(node.package_name, node.original_file_path)


def _inferred_type(session: Session, table: Any, position: int) -> str:
    kind = session.adapter.convert_type(table, position)
    if kind == "integer" and any(abs(value or 0) >= 2**31 for value in table.columns[position]):
        return "bigint"
    return "double" if kind == "float8" else str(kind)


def _refuse_ragged_rows(text: str, delimiter: str) -> None:
    """dbt's reader would make up names for a title's empty cells, and fill a short row."""
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    names = next(rows)
    if len(names) > 2 and not any(names[1:]):
        raise NotRunnable("its first line looks like a title, and must name the columns")
    for row in rows:
        if 0 < len(row) < len(names):
            raise NotRunnable(
                f"line {rows.line_num} has only {len(row)} of the {len(names)} values"
            )


def seed_entry(session: Session, node: Any) -> Message:
    path, config = seed_path(session, node), node.config
    content = start_of(path)
    if len(content) > MAX_SEED_MIB << 20:
        raise NotRunnable(f"it is larger than {MAX_SEED_MIB} MiB; bring it in with reble load")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise NotRunnable(f"it is not UTF-8 ({error.reason}); save it as that") from None
    header = text.partition("\n")[0]
    for separator, word in _SEPARATORS.items():
        if separator in header and config.delimiter not in header:
            raise NotRunnable(f"{word} separate its columns; set delimiter in its config")
    try:
        table = agate_helper.from_csv(
            str(path), text_columns=config.column_types, delimiter=config.delimiter
        )
    except ValueError as error:
        raise NotRunnable(
            f"its rows do not fit its first line, which must name the columns: {error}"
        ) from None
    names = list(table.column_names)
    if not names:
        raise NotRunnable("it is empty, and its first line must name the columns")
    _refuse_ragged_rows(text, config.delimiter)
    digest = hashlib.sha256(content).hexdigest()
    is_copied = session.dialect == "duckdb" and config.get("fast", True)
    mixes_line_ends = 0 < text.count("\r\n") < text.count("\n")
    return {
        "kind": "seed",
        "sql": text if len(content) <= _MAX_RECORDED_BYTES else digest,
        "seed": {
            "digest": hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest(),
            "delimiter": config.delimiter,
            "quote": "" if is_copied and not mixes_line_ends else '"',
            **({"mixes_line_ends": True} if mixes_line_ends else {}),
            "nulls": [""] if is_copied else ["", "null", "Null", "NULL"],
            "columns": [
                {"name": name, "type": config.column_types[name]}
                if name in config.column_types
                else {"name": name, "duckdb_type": _inferred_type(session, table, position)}
                for position, name in enumerate(names)
            ],
        },
    }
