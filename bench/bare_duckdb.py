"""DuckDB with nothing around it. As a script, it times the statements in a JSON file."""

import json
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import duckdb

PARQUET = "format parquet, compression zstd, compression_level 1"


def connect(database: Path | str = ":memory:") -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(database, config={"autoinstall_known_extensions": False})
    connection.execute("set enable_progress_bar = false")
    return connection


def read_parquet(files: Iterable[Path | str]) -> str:
    return f"read_parquet([{', '.join(map(literal, files))}])"


def literal(path: Path | str) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def main(file: str) -> None:
    statements = json.loads(Path(file).read_text())
    start = time.perf_counter()
    with connect() as connection:
        results = [connection.execute(statement).fetchall() for statement in statements]
    print(json.dumps({"data": {"seconds": time.perf_counter() - start, "results": results}}))


if __name__ == "__main__":
    main(sys.argv[1])
