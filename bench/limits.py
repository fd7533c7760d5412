"""What bare DuckDB takes for the least work that a build, a load or a diff has to do."""

import json
from collections.abc import Sequence
from pathlib import Path

from bench import events
from bench.bare_duckdb import PARQUET, literal, read_parquet
from bench.process import Cost, Finished, expect, run_script
from bench.settings import Settings, installed
from bench.workload import Workload


def copy_models(settings: Settings, workload: Workload) -> Cost:
    """Copies each model in turn to a Parquet file, which its children then read."""
    folder = settings.scratch("limit")
    statements = workload.input_views()
    for name, sql in workload.models.items():
        file = folder / f"{name}.parquet"
        statements.append(f"copy (\n{sql}\n) to {literal(file)} ({PARQUET})")
        statements.append(f"create view {name} as from {read_parquet([file])}")
    return _timed(folder, statements).cost


def scan_events(
    settings: Settings, sides: Sequence[Sequence[str]], rows: int, totals_sql: str = events.TOTALS
) -> Cost:
    """Decodes every column of each side's files."""
    statements = [totals_sql.format(read_parquet(files)) for files in sides]
    scan = _timed(settings.scratch("limit"), statements)
    for (totals,) in scan.data["results"]:
        expect("rows scanned", int(totals[0]), rows)
    return scan.cost


def convert_csv(settings: Settings, file: Path, memory_limit: str, rows: int) -> Cost:
    """Sniffs the types from every row, and copies the rows to a Parquet file."""
    folder = settings.scratch("limit")
    source = f"from read_csv({literal(file)}, sample_size = -1)"
    statements = [
        f"set memory_limit = {literal(memory_limit)}",
        f"copy ({source}) to {literal(folder / 'rows.parquet')} ({PARQUET})",
    ]
    done = _timed(folder, statements)
    expect("rows copied", done.data["results"][-1], [[rows]])
    return done.cost


def _timed(folder: Path, statements: list[str]) -> Finished:
    file = folder / "statements.json"
    file.write_text(json.dumps(statements))
    return run_script("bare_duckdb.py", file, installed("bare") / "bin/python")
