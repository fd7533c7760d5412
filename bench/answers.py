"""Checks the tables that a tool built against those that plain DuckDB builds from the same SQL."""

import hashlib
import inspect
import json
from pathlib import Path

from duckdb import DuckDBPyConnection

from bench.bare_duckdb import connect
from bench.process import expect
from bench.project import Project
from bench.settings import Settings
from bench.workload import Workload


class Answers:
    def __init__(self, settings: Settings, workload: Workload) -> None:
        def work_out(folder: Path) -> None:
            with connect() as connection:
                for statement in workload.input_views():
                    connection.execute(statement)
                for name, sql in workload.models.items():
                    connection.execute(f"create table {name} as\n{sql}")
                wanted = {name: _fingerprint(connection, name) for name in workload.models}
            (folder / "answers.json").write_text(json.dumps(wanted))

        recipe = f"{workload.recipe}\n{inspect.getsource(_fingerprint)}"
        name = f"answers-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
        folder = settings.cached(name, recipe, work_out)
        self._wanted: dict[str, str] = json.loads((folder / "answers.json").read_text())
        self._checked: list[Project] = []

    def check_iceberg(self, project: Project, branch: str = "main") -> None:
        """Reads with PyIceberg: the branch, or main where a table has no such branch.

        Reading takes longer than some builds, so repeats by the same tool and mode are let pass.
        """
        if project in self._checked:
            return
        self._checked.append(project)
        with connect() as connection:
            for name, wanted in self._wanted.items():
                table = project.table(name)
                refs = table.refs()
                snapshot = refs.get(branch, refs["main"]).snapshot_id
                connection.register("built", table.scan(snapshot_id=snapshot).to_arrow())
                expect(f"{name} in {project.folder}", _fingerprint(connection, "built"), wanted)

    def check_duckdb(self, database: Path, schema: str) -> None:
        with connect(database) as connection:
            for name, wanted in self._wanted.items():
                got = _fingerprint(connection, f"{schema}.{name}")
                expect(f"{name} in {database}", got, wanted)


def _fingerprint(connection: DuckDBPyConnection, table: str) -> str:
    """Depends on the columns' names and on every value, but not on the order of the rows."""
    # As text, since a negative decimal's hash depends on the width that a tool chose for it.
    texts = f"(select columns(*)::varchar from {table})"
    sql = f"select count(*), sum(hash(*columns(*))) from {texts}"
    ((rows, digest),) = connection.execute(sql).fetchall()
    columns = connection.sql(f"from {table}").columns
    return f"{rows} rows of {', '.join(columns)}, with the hash {digest}"
