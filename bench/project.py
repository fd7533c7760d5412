"""A project on a local SQLite catalog, in a form that both tools accept."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table

from bench.process import Finished, run

NAMESPACE = "bench"


@dataclass(frozen=True)
class Project:
    program: Path
    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    catalog: str = "reble"  # The Python iceberg-ops calls its own "local".

    @property
    def warehouse(self) -> Path:
        return self.folder / "warehouse"

    def create(self, git_sync: bool = False, **duckdb_options: str | int) -> "Project":
        (self.folder / "models").mkdir()
        self.warehouse.mkdir()
        no_downloads = {"autoinstall_known_extensions": "false"}
        config = {
            "version": 1,
            "warehouse": {"catalog": {"type": "sql", **self.properties}, "namespace": NAMESPACE},
            "branching": {"git_sync": git_sync},
            "engines": {"duckdb": {"settings": no_downloads, **duckdb_options}},
        }
        (self.folder / "reble.yml").write_text(json.dumps(config, indent=2))  # JSON is YAML.
        with self._catalog() as catalog:
            catalog.create_namespace(NAMESPACE)
        return self

    def register(self, table: str, metadata: Path) -> None:
        with self._catalog() as catalog:
            catalog.register_table((NAMESPACE, table), str(metadata))

    def point(self, table: str, metadata: Path) -> None:
        """Moves a table, which may be new, to the metadata that another writer has made."""
        with self._catalog() as catalog:
            if catalog.table_exists((NAMESPACE, table)):
                catalog.drop_table((NAMESPACE, table))
        self.register(table, metadata)

    def append(self, name: str, files: Sequence[Path]) -> None:
        """Links Parquet files into a table, which may be new, and commits them with PyIceberg."""
        with self._catalog() as catalog:
            schema = pq.read_schema(files[0])
            table = catalog.create_table_if_not_exists((NAMESPACE, name), schema)
            # The Python tool's streaming reads look for data files only here.
            data = Path(table.location().removeprefix("file://")) / "data"
            data.mkdir(exist_ok=True)
            for file in files:
                os.link(file, data / file.name)
            table.add_files([f"file://{data / file.name}" for file in files])

    def table(self, name: str) -> Table:
        with self._catalog() as catalog:
            return catalog.load_table((NAMESPACE, name))

    def write_model(self, name: str, sql: str) -> None:
        (self.folder / "models" / f"{name}.sql").write_text(sql)

    def reble(self, *arguments: str) -> Finished:
        return run([self.program, *arguments, "--json"], self.folder, self.variables)

    def first_run(self) -> Finished:
        """Builds every model on a branch."""
        return self.reble("run")

    def refresh(self) -> Finished:
        """Brings main up to date with inputs that have changed."""
        return self.reble("run", "--refresh", "--change-set", "local")

    def git(self, *arguments: str) -> None:
        author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        run(["git", *author, *arguments], self.folder)

    @contextmanager
    def _catalog(self) -> Iterator[SqlCatalog]:
        catalog = SqlCatalog(self.catalog, **self.properties)
        try:
            yield catalog
        finally:
            catalog.close()

    @property
    def properties(self) -> dict[str, str]:
        return {
            "uri": f"sqlite:///{self.folder}/catalog.db",
            "warehouse": f"file://{self.warehouse}",
        }
