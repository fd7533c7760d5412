"""SQLMesh and dbt-duckdb. They read the inputs' Parquet files, and build in a DuckDB file."""

import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from bench.bare_duckdb import connect
from bench.process import Cost, Finished, expect, run
from bench.settings import installed
from bench.turns import Steps
from bench.workload import Workload

SCHEMA = "bench"
DATABASE = "lake.duckdb"
NO_DOWNLOADS = {"autoinstall_known_extensions": False}
NO_TELEMETRY = {
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
}


@dataclass(frozen=True)
class Rival(ABC):
    title: ClassVar[str]
    program: ClassVar[str]  # Also the name of its requirements file.
    folder: Path

    def publish(self, workload: Workload) -> None:
        """Makes a new project whose production has every model."""
        (self.folder / "models").mkdir()
        with connect(self.folder / DATABASE) as connection:
            for statement in ["create schema raw", *workload.input_views("raw")]:
                connection.execute(statement)
        self.write_models(workload)
        self._set_up()

    def write_models(self, workload: Workload) -> None:
        for name, sql in workload.models.items():
            (self.folder / f"models/{name}.sql").write_text(self._model(workload, name, sql))

    @abstractmethod
    def loop(self) -> Steps:
        """Builds an edit apart from production, compares the two if it can, and publishes."""

    @abstractmethod
    def _set_up(self) -> None: ...

    @abstractmethod
    def _model(self, workload: Workload, name: str, sql: str) -> str: ...

    def _configure(self, name: str, config: object) -> None:
        (self.folder / name).write_text(json.dumps(config, indent=2))  # JSON is YAML.

    def _run(self, *arguments: str) -> Finished:
        program = installed(self.program) / "bin" / self.program
        return run([program, *arguments], self.folder, {**NO_TELEMETRY, "HOME": str(self.folder)})


class SqlMesh(Rival):
    title = "SQLMesh"
    program = "sqlmesh"

    def loop(self) -> Steps:
        built = self._plan("dev")
        diff = self._run("table_diff", "prod:dev", "--select-model", "*", "--show-sample")
        expect("SQLMesh's diff compares rows", "Row Counts" in diff.output, True)
        return {"run": built, "diff": diff.cost, "publish": self._plan("prod")}

    def _set_up(self) -> None:
        connection = {"type": "duckdb", "database": DATABASE, "connector_config": NO_DOWNLOADS}
        self._configure(
            "config.yaml",
            {
                "gateways": {"local": {"connection": connection}},
                "model_defaults": {"dialect": "duckdb", "start": "2025-01-01"},
                "disable_anonymized_analytics": True,
            },
        )
        self._run("create_external_models")
        self._plan("prod")

    def _model(self, workload: Workload, name: str, sql: str) -> str:
        (key,) = re.findall(r"^-- key: (.*)", sql)
        query = _with_models_named(workload, sql, lambda model: f"{SCHEMA}.{model}")
        return f"MODEL (name {SCHEMA}.{name}, kind FULL, grain ({key}));\n{query}"

    def _plan(self, environment: str) -> Cost:
        # The time is fixed, or the models of a project kept since yesterday would be due again.
        options = ["--auto-apply", "--no-prompts", "--execution-time", "2025-01-02"]
        return self._run("plan", environment, *options).cost


class Dbt(Rival):
    title = "dbt-duckdb"
    program = "dbt"

    def loop(self) -> Steps:
        edited = ["--select", "state:modified+", "--state", "published"]
        return {
            "run": self._dbt("run", "dev", *edited, "--defer"),
            "publish": self._dbt("run", "prod", *edited),
        }

    def _set_up(self) -> None:
        project = {"name": "bench", "profile": "bench", "models": {"+materialized": "table"}}
        flags = {"send_anonymous_usage_stats": False}
        self._configure("dbt_project.yml", {**project, "flags": flags})
        output = {
            "type": "duckdb",
            "path": DATABASE,
            "threads": len(os.sched_getaffinity(0)),
            "config_options": NO_DOWNLOADS,
        }
        outputs = {"prod": {**output, "schema": SCHEMA}, "dev": {**output, "schema": "dev"}}
        self._configure("profiles.yml", {"bench": {"target": "dev", "outputs": outputs}})
        self._dbt("run", "prod")
        shutil.copytree(self.folder / "target-prod", self.folder / "published")
        self._dbt("parse", "dev")

    def _model(self, workload: Workload, name: str, sql: str) -> str:
        return _with_models_named(workload, sql, lambda model: f"{{{{ ref('{model}') }}}}")

    def _dbt(self, verb: str, target: str, *arguments: str) -> Cost:
        """Each target has its own folder, so that each keeps its parsed project."""
        return self._run(
            verb, "--target", target, "--target-path", f"target-{target}", *arguments
        ).cost


def _with_models_named(workload: Workload, sql: str, reference: Callable[[str], str]) -> str:
    def replacement(match: re.Match[str]) -> str:
        keyword, table = match.groups()
        return f"{keyword} {reference(table) if table in workload.models else f'raw.{table}'}"

    return re.sub(r"^(from|join) (\w+)", replacement, sql, flags=re.MULTILINE)
