"""A project on a local SQLite catalog, in a form that both tools accept."""

import json
from dataclasses import dataclass
from pathlib import Path

from pyiceberg.catalog.sql import SqlCatalog

from bench.process import Finished, run

NAMESPACE = "bench"


@dataclass(frozen=True)
class Project:
    program: Path
    folder: Path

    @property
    def warehouse(self) -> Path:
        return self.folder / "warehouse"

    def create(self, git_sync: bool = False, **duckdb_options: str) -> "Project":
        (self.folder / "models").mkdir()
        self.warehouse.mkdir()
        no_downloads = {"autoinstall_known_extensions": "false"}
        config = {
            "version": 1,
            "warehouse": {"catalog": {"type": "sql", **self._catalog()}, "namespace": NAMESPACE},
            "branching": {"git_sync": git_sync},
            "engines": {"duckdb": {"settings": no_downloads, **duckdb_options}},
        }
        (self.folder / "reble.yml").write_text(json.dumps(config, indent=2))  # JSON is YAML.
        SqlCatalog("reble", **self._catalog()).create_namespace(NAMESPACE)
        return self

    def register(self, table: str, metadata: Path) -> None:
        SqlCatalog("reble", **self._catalog()).register_table((NAMESPACE, table), str(metadata))

    def write_model(self, name: str, sql: str) -> None:
        (self.folder / "models" / f"{name}.sql").write_text(sql)

    def reble(self, *arguments: str) -> Finished:
        return run([self.program, *arguments, "--json"], self.folder)

    def git(self, *arguments: str) -> None:
        author = ["-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        run(["git", *author, *arguments], self.folder)

    def _catalog(self) -> dict[str, str]:
        return {
            "uri": f"sqlite:///{self.folder}/catalog.db",
            "warehouse": f"file://{self.warehouse}",
        }
