"""TPC-H's tables, from `tpchgen-cli`, under the staging and mart models of `tpch_models.sql`."""

import tempfile
from pathlib import Path

from bench.bare_duckdb import PARQUET, connect, literal, read_parquet
from bench.process import run
from bench.settings import Settings, installed
from bench.workload import Workload, models_in

# Each is a model, some of its text, and what replaces that.
COLUMN_EDIT = ("stg_orders", "o_orderpriority as priority", "o_orderpriority[3:] as priority")
FILTER_EDIT = ("stg_orders", "o_totalprice > 0", "o_totalprice > 5000")


def scale_factor(settings: Settings, usual: float = 1) -> float:
    return max(0.01, usual * settings.scale)  # Below that, the generator repeats keys.


def workload(settings: Settings, factor: float) -> Workload:
    generator = installed("tools") / "bin/tpchgen-cli"

    def generate(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as raw, connect() as connection:
            run([generator, "parquet", "--scale-factor", f"{factor:g}"], Path(raw))
            # Written again as an Iceberg writer would: with field ids, zstd and optional columns.
            for file in Path(raw).glob("*.parquet"):
                columns = connection.sql(f"from {read_parquet([file])}").columns
                field_ids = {column: number for number, column in enumerate(columns, 1)}
                connection.execute(
                    f"copy (from {read_parquet([file])}) to {literal(folder / file.name)} "
                    f"({PARQUET}, field_ids {field_ids})"
                )

    folder = settings.cached(f"tpch-data-{factor:g}", str(generator), generate)
    return Workload(
        {file.stem: [file] for file in sorted(folder.glob("*.parquet"))},
        models_in("tpch_models.sql"),
    )
