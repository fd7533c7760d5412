"""An input table that another engine writes and changes, with the statistics that Spark leaves."""

import copy
import json
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow.parquet as pq
from duckdb import DuckDBPyConnection
from pyiceberg.io.pyarrow import (
    compute_statistics_plan,
    data_file_statistics_from_parquet_metadata,
    parquet_path_to_id_mapping,
    pyarrow_to_schema,
)

from bench.bare_duckdb import PARQUET, connect, literal, read_parquet
from bench.delete_files import position_deletes
from bench.iceberg_table import ContentFile, TableWriter, parquet_file
from bench.settings import Settings

# The metadata file of each input, at one moment.
Inputs = Mapping[str, Path]


def write_rows(connection: DuckDBPyConnection, sql: str, file: Path) -> Path:
    """Writes a query's rows as an Iceberg writer would: with field ids, in zstd."""
    ids = {column: number for number, column in enumerate(connection.sql(sql).columns, 1)}
    connection.execute(f"copy ({sql}) to {literal(file)} ({PARQUET}, field_ids {ids})")
    return file


class SourceTable:
    """Each change is a commit or two. No file is removed, so every earlier state stays readable."""

    def __init__(self, location: Path, files: Sequence[Path]) -> None:
        self._schema = pyarrow_to_schema(pq.read_schema(files[0]))
        self._writer = TableWriter(location, self._schema)
        self._writer.append([self._described(file) for file in files])
        self._files = list(files)
        self._deleted: dict[Path, list[Path]] = {}  # The delete files of each data file.
        self._metadata: Path | None = None
        (location / "data").mkdir()

    def fork(self) -> "SourceTable":
        """The same table, to be changed in another way."""
        return copy.deepcopy(self)

    def metadata(self) -> Path:
        self._metadata = self._metadata or self._writer.write_metadata()
        return self._metadata

    def append(self, *queries: str) -> None:
        """Adds a file for each query that has rows."""
        with connect() as connection:
            files = [write_rows(connection, sql, self._new_file()) for sql in queries]
        files = [file for file in files if pq.read_metadata(file).num_rows]
        self._writer.append([self._described(file) for file in files])
        self._files += files
        self._metadata = None

    def delete(self, condition: str) -> None:
        """Merge-on-read: a position delete file for each data file that has such rows."""
        entries = []
        with connect() as connection:
            for file in self._files:
                sql = f"select file_row_number {self._live_rows(file, condition)}"
                if positions := connection.sql(sql).to_arrow_table()[0].to_pylist():
                    self._deleted.setdefault(file, []).append(marks := self._new_file())
                    entries.append(position_deletes(marks, {str(file): positions}))
        self._writer.delete(entries)
        self._metadata = None

    def update(self, condition: str, replacements: str) -> None:
        """Merge-on-read. `replacements` is what SQL's `* replace (…)` takes."""
        select = f"select * replace ({replacements})"
        queries = [f"{select} {self._live_rows(file, condition)}" for file in self._files]
        self.delete(condition)
        self.append(*queries)

    def rewrite(self, replacements: str) -> None:
        """Copy-on-write, into one file."""
        sql = f"select * replace ({replacements}) from {read_parquet(self._files)}"
        with connect() as connection:
            self._files = [write_rows(connection, sql, self._new_file())]
        self._writer.overwrite([self._described(self._files[0])])
        self._metadata = None

    def _live_rows(self, file: Path, condition: str) -> str:
        if marks := self._deleted.get(file):
            gone = f"select pos from {read_parquet(marks)}"
            condition = f"({condition}) and file_row_number not in ({gone})"
        return f"from {read_parquet([file])} where {condition}"

    def _new_file(self) -> Path:
        return self._writer.location / "data" / f"{uuid.uuid4()}.parquet"

    def _described(self, file: Path) -> ContentFile:
        statistics = data_file_statistics_from_parquet_metadata(
            pq.read_metadata(file),
            compute_statistics_plan(self._schema, {}),
            parquet_path_to_id_mapping(self._schema),
        )
        return parquet_file(file) | statistics.to_serialized_dict()


Tables = Mapping[str, SourceTable]


def recorded_states(
    settings: Settings,
    name: str,
    recipe: str,
    play: Callable[[Path], Iterator[tuple[str, Tables]]],
) -> dict[str, Inputs]:
    """The inputs as they were whenever `play` named a state. They are kept for later runs."""

    def generate(folder: Path) -> None:
        states = {
            state: {table: str(source.metadata()) for table, source in tables.items()}
            for state, tables in play(folder)
        }
        (folder / "states.json").write_text(json.dumps(states))

    kept = json.loads((settings.cached(name, recipe, generate) / "states.json").read_text())
    return {
        state: {table: Path(file) for table, file in inputs.items()}
        for state, inputs in kept.items()
    }
