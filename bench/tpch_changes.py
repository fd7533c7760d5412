"""TPC-H's tables as Iceberg inputs, before and after each change that the increments take."""

import inspect
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.bare_duckdb import connect, read_parquet
from bench.process import run
from bench.settings import Settings, installed
from bench.source_table import Inputs, SourceTable, Tables, recorded_states, write_rows

SCATTERED_PERCENTS = (1, 10, 50)
ORDER_KEYS = {"orders": "o_orderkey", "lineitem": "l_orderkey"}
OTHER_TABLES = ("region", "nation", "supplier", "customer", "part", "partsupp")
PARTS = 10  # The files of each table in ORDER_KEYS, by ranges of that key.
# The generator uses the first 8 of every 32 order keys, and leaves the next 8 to new orders.
KEY_BLOCK = 32
USED_KEYS = 8
UPDATES = {
    "orders": "(o_totalprice + 1)::decimal(15, 2) as o_totalprice",
    "lineitem": "(l_extendedprice + 1)::decimal(15, 2) as l_extendedprice, "
    "(l_quantity % 50 + 1)::decimal(15, 2) as l_quantity, l_receiptdate + 1 as l_receiptdate",
}


def states(settings: Settings, factor: float) -> dict[str, Inputs]:
    """`start`, then `first` and `second`. Each `scattered-N` follows `second`."""
    data = _data(settings, factor)
    recipe = f"{data.stat().st_mtime_ns} {UPDATES}\n{inspect.getsource(_play)}"
    return recorded_states(
        settings, f"tpch-changes-{factor:g}", recipe, lambda folder: _play(folder, data, factor)
    )


def _data(settings: Settings, factor: float) -> Path:
    generator = installed("tools") / "bin/tpchgen-cli"

    def generate(folder: Path) -> None:
        for table in [*ORDER_KEYS, *OTHER_TABLES]:
            options = ["--scale-factor", f"{factor:g}", "--compression", "UNCOMPRESSED"]
            options += ["--tables", table, "--parts", str(PARTS if table in ORDER_KEYS else 1)]
            with tempfile.TemporaryDirectory(dir=folder) as raw, connect() as connection:
                run([generator, "parquet", *options], Path(raw))
                for file in Path(raw).rglob("*.parquet"):
                    write_rows(connection, f"from {read_parquet([file])}", folder / file.name)

    return settings.cached(f"tpch-parts-{factor:g}", f"{generator} {PARTS}", generate)


def _play(folder: Path, data: Path, factor: float) -> Iterator[tuple[str, Tables]]:
    files = {
        table: sorted(data.glob(f"{table}.*parquet"), key=lambda file: (len(file.name), file.name))
        for table in [*ORDER_KEYS, *OTHER_TABLES]
    }
    tables = {table: SourceTable(folder / table, files[table]) for table in files}
    yield "start", tables

    # As in RF1 and RF2, each pair of sets takes the next thousandth of the range of keys.
    blocks = round(1_500_000 * factor / USED_KEYS)
    width = max(1, round(blocks / 1000)) * KEY_BLOCK
    # New orders have the values of far ones. Those of the deleted ones would cancel in a sum.
    far = blocks // 2 * KEY_BLOCK
    for number, state in enumerate(["first", "second"]):
        low, high = number * width, (number + 1) * width
        for table, key in ORDER_KEYS.items():
            tables[table].append(
                f"select * replace ({key} - {far} + {USED_KEYS} as {key}) "
                f"from {read_parquet(files[table])} "
                f"where {key} >= {low + far} and {key} < {high + far}"
            )
            tables[table].delete(
                f"{key} >= {low} and {key} < {high} and {key} % {KEY_BLOCK} < {USED_KEYS}"
            )
        yield state, tables

    for percent in SCATTERED_PERCENTS:
        forks = {table: tables[table].fork() for table in ORDER_KEYS}
        for table, key in ORDER_KEYS.items():
            forks[table].update(f"hash({key}) % 100 < {percent}", UPDATES[table])
        yield f"scattered-{percent}", tables | forks
