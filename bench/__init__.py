"""Benchmarks that run the program as whole processes and check its answers."""

# Before DuckDB or Arrow loads the system's libstdc++, which can be too old for conda's SQLite.
import sqlite3  # noqa: F401
