"""A stand-in for the Python iceberg-ops, not the real program: compaction and copy in PyIceberg.

    upkeep_stand_in.py compact FOLDER TABLE
    upkeep_stand_in.py copy FOLDER SOURCE DESTINATION
    upkeep_stand_in.py real-compact FOLDER TABLE

The last calls the real package, whose compaction has no command, and needs that package's Python.
"""

import importlib
import sys

from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table

# The real program's default.
ROWS_PER_COMMIT = 50_000


def compact(table: Table) -> None:
    """All in memory, which lets PyIceberg read the files in parallel."""
    table.overwrite(table.scan().to_arrow().combine_chunks())


def copy(source: Table, destination: Table) -> None:
    rows = source.scan().to_arrow()
    for first in range(0, rows.num_rows, ROWS_PER_COMMIT):
        destination.append(rows.slice(first, ROWS_PER_COMMIT))


def main() -> None:
    verb, folder, *names = sys.argv[1:]
    catalog = SqlCatalog(
        "local", uri=f"sqlite:///{folder}/catalog.db", warehouse=f"file://{folder}/warehouse"
    )
    tables = [catalog.load_table(name) for name in names]
    if verb == "copy":
        copy(*tables)
    elif verb == "compact":
        compact(*tables)
    else:
        importlib.import_module("iceberg_ops.maintenance").compact_small_files_streaming(*tables)


if __name__ == "__main__":
    main()
