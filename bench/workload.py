"""Input files and the models over them, apart from any tool."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bench.bare_duckdb import read_parquet
from bench.project import Project


def models_in(file: str) -> dict[str, str]:
    """Those of a file in this folder, where each follows a line `-- model: NAME`."""
    text = Path(__file__).with_name(file).read_text()
    _, *parts = re.split(r"^-- model: (\w+)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


@dataclass(frozen=True)
class Workload:
    """The Python tool fails on CTEs and on aliased or qualified tables, so models have none."""

    inputs: Mapping[str, list[Path]]
    models: Mapping[str, str]  # Parents come before their children.

    @property
    def recipe(self) -> str:
        """Changes when a model does, or when an input is generated anew."""
        times = [file.stat().st_mtime_ns for files in self.inputs.values() for file in files]
        return f"{self}\n{times}"

    def edited(self, model: str, old: str, new: str) -> "Workload":
        assert self.models[model].count(old) == 1
        return replace(self, models={**self.models, model: self.models[model].replace(old, new)})

    def input_views(self, schema: str = "main") -> list[str]:
        return [
            f"create view {schema}.{name} as from {read_parquet(files)}"
            for name, files in self.inputs.items()
        ]

    def install(self, project: Project) -> None:
        for name, files in self.inputs.items():
            project.append(name, files)
        self.write_models(project)

    def write_models(self, project: Project) -> None:
        for name, sql in self.models.items():
            project.write_model(name, sql)

    def publish(self, project: Project) -> None:
        """Makes a new project whose main has every model."""
        self.install(project.create())
        project.first_run()
        project.reble("promote")
