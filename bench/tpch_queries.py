"""TPC-H's 22 queries, from the PyPI package of DuckDB's extension."""

from importlib.resources import files

import duckdb

from bench.bare_duckdb import connect, literal


def tpch_queries() -> dict[str, str]:
    folder = files("duckdb_extension_tpch") / "extensions" / f"v{duckdb.__version__}"
    with connect() as connection:
        connection.execute(f"load {literal(str(folder / 'tpch.duckdb_extension'))}")
        queries = connection.execute("select query_nr, query from tpch_queries()").fetchall()
    return {f"q{number:02}": sql for number, sql in queries}
