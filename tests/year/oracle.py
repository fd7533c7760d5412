"""What main must hold: each query run whole on plain DuckDB, and the steps of `memory`."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cache

import duckdb
import pyarrow as pa

from year import memory
from year.memory import Row, Span
from year.models import LOOKBACK_DAYS, Model


@dataclass(frozen=True)
class Expected:
    schema: pa.Schema
    rows: list[Row]
    # What a model's rows were computed from, so that no step is taken while that stays the same.
    query: str = ""
    inputs: list[Counter[Row]] = field(default_factory=list)
    built: datetime = datetime.min

    def arrow(self) -> pa.Table:
        records = [dict(zip(self.schema.names, row, strict=True)) for row in self.rows]
        return pa.Table.from_pylist(records, self.schema)


def rows_of(table: pa.Table) -> list[Row]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def rebuilt(
    models: dict[str, Model], tables: dict[str, Expected], now: Span
) -> dict[str, Expected]:
    """`tables`, which has the inputs too, once every model is up to date."""
    after = dict(tables)
    today = now.last_hour.date()
    for name, model in models.items():
        last = after.get(name)
        # No model with memory reads the column that revisions add to an input.
        inputs = [Counter(row[:5] for row in after[table].rows) for table in model.inputs]
        is_recent = last and (not model.reads_date or last.built.date() == today)
        if last and is_recent and (last.query, last.inputs) == (model.query(), inputs):
            continue
        # A branch's step stands, unless main has taken one since.
        is_from_branch = model.kind == "by_time" and last and last.built < now.first_hour
        built = now.first_hour if is_from_branch else now.last_hour
        result = _run(model, after, today)
        rows = _step(model, last, rows_of(result), now)
        after[name] = Expected(result.schema, rows, model.query(), inputs, built)
    return after


def differences(found: pa.Table, expected: Expected, kind: str) -> list[str]:
    if kind == "history":
        times = [name for name in found.column_names if name.endswith(("valid_from", "valid_to"))]
        found = found.select([*expected.schema.names, *times])
        return memory.history_differences(rows_of(found), expected.rows)
    if found.column_names != expected.schema.names:
        return [f"the columns {found.column_names}, not {expected.schema.names}"]
    has, wanted = Counter(rows_of(found)), Counter(expected.rows)
    return [f"lacks {row}" for row in wanted - has] + [f"has {row}" for row in has - wanted]


@cache
def _database() -> duckdb.DuckDBPyConnection:
    offline = dict.fromkeys(("autoinstall_known_extensions", "autoload_known_extensions"), False)
    return duckdb.connect(config={"threads": 1, **offline})


def _run(model: Model, tables: dict[str, Expected], today: date) -> pa.Table:
    for name in model.inputs:
        _database().register(name.replace(".", "_"), tables[name].arrow())
    query = model.query(r"\1_\2").replace("current_date", f"date '{today}'")
    return _database().execute(query).to_arrow_table()


def _step(model: Model, last: Expected | None, given: list[Row], now: Span) -> list[Row]:
    kept = last.rows if last else []
    match model.kind:
        case "history":
            return memory.history(kept, given, now)
        case "append":
            return kept + given
        case "merge" | "delete+insert":
            return memory.replace_keys(kept, given)
        case "by_time":
            first = last.built.date() - timedelta(LOOKBACK_DAYS) if last else date.min
            return memory.replace_days(kept, given, first, now.last_hour.date())
    return given
