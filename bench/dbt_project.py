"""A dbt project of 500 models with 500 tests, built by us and by dbt-duckdb."""

import json
import os
import shutil
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench.bare_duckdb import connect
from bench.process import Cost, expect, run
from bench.project import NAMESPACE, Project
from bench.report import Row, faster_than
from bench.rivals import DATABASE, NO_DOWNLOADS, NO_TELEMETRY
from bench.settings import Settings, installed
from bench.turns import costs_in_turn

ROUNDS = 3
QUIET_ROUNDS = 9
QUIET_SECONDS = 0.3
INPUT_ROWS = 1000
CHILDREN = 4
# One model in so many looks at the warehouse, and one is incremental.
SPECIAL_EVERY = 25
MACROS = """
{% macro capped(value, limit) %} least({{ value }}, {{ limit }}) {% endmacro %}
{% macro other_columns(relation) %}
  {% for column in adapter.get_columns_in_relation(relation) if column.name != 'amount' %}
    {{ column.quoted }},
  {% endfor %}
{% endmacro %}
"""


def _model(number: int, added: int = 0) -> str:
    parent = f"ref('model_{(number - 1) // CHILDREN}')" if number else "source('raw', 'events')"
    columns = f"{{{{ other_columns({parent}) }}}}" if number % SPECIAL_EVERY == 1 else "id, page,"
    sql = (
        f"select {columns} {{{{ capped('amount + {added}', 5000 + {number}) }}}} as amount\n"
        f"from {{{{ {parent} }}}}\nwhere id <> {number}\n"
    )
    if number % SPECIAL_EVERY != 2:
        return sql
    newer = "{% if is_incremental() %} and id > (select max(id) from {{ this }}) {% endif %}"
    return f"{{{{ config(materialized='incremental', unique_key='id') }}}}\n{sql}{newer}"


def _write_project(folder: Path, models: int) -> None:
    def write(name: str, content: object) -> None:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))

    write("dbt_project.yml", {"name": "b", "profile": "b", "models": {"+materialized": "table"}})
    write("macros/macros.sql", MACROS)
    source = {"name": "raw", "schema": NAMESPACE, "tables": [{"name": "events"}]}
    write("models/sources.yml", {"sources": [source]})
    for number in range(models):
        write(f"models/model_{number}.sql", _model(number))
        columns = [{"name": "id", "data_tests": ["unique"]}]
        write(
            f"models/model_{number}.yml",
            {"models": [{"name": f"model_{number}", "columns": columns}]},
        )


class _Contest:
    """Both tools have the same files, and one thread for each core."""

    def __init__(self, settings: Settings, models: int) -> None:
        self._settings, self._models = settings, models
        self._events = settings.scratch("dbt-input") / "events.parquet"
        ids = range(INPUT_ROWS)
        rows = {"id": ids, "page": [f"page {n % 7}" for n in ids], "amount": ids}
        pq.write_table(
            pa.table({name: list(values) for name, values in rows.items()}), self._events
        )
        # At full scale it has four children and sixteen grandchildren.
        self._edited = models // 20 - 1
        self._our_edits, self._their_edits = count(1), count(1)

    def our_first_build(self) -> Cost:
        variables = {"REBLE_PYTHON": str(installed("dbt") / "bin/python")}
        folder = self._settings.scratch("dbt-ours")
        self.ours = Project(self._settings.binary, folder, variables).create(git_sync=True)
        self.ours.append("events", [self._events])
        _write_project(folder, self._models)
        (folder / ".gitignore").write_text("warehouse/\ncatalog.db*\n")
        self.ours.git("init", "--initial-branch", "main")
        self.ours.git("add", "--all")
        self.ours.git("commit", "--message", "Start")
        done = self.ours.reble("run")
        expect("tests", [test["status"] for test in done.data["checks"]], ["passed"] * self._models)
        return done.cost

    def their_first_build(self) -> Cost:
        self._theirs = self._settings.scratch("dbt-theirs")
        _write_project(self._theirs, self._models)
        with connect(self._theirs / DATABASE) as connection:
            connection.execute(f"create schema {NAMESPACE}")
            connection.execute(f"create table {NAMESPACE}.events as from '{self._events}'")
        output = {
            "type": "duckdb",
            "path": DATABASE,
            "threads": len(os.sched_getaffinity(0)),
            "config_options": NO_DOWNLOADS,
        }
        outputs = {"prod": {**output, "schema": NAMESPACE}, "dev": {**output, "schema": "dev"}}
        profile = {"b": {"target": "dev", "outputs": outputs}}
        (self._theirs / "profiles.yml").write_text(json.dumps(profile))
        return self._dbt("build", "prod")

    def expect_same_rows(self) -> None:
        with connect(self._theirs / DATABASE) as connection:
            for name in (f"model_{number}" for number in range(self._models)):
                theirs = connection.execute(f"from {NAMESPACE}.{name} order by id").fetchall()
                ours = self.ours.table(name).scan().to_arrow().sort_by("id").to_pylist()
                expect(f"the rows of {name}", [tuple(row.values()) for row in ours], theirs)

    def start_editing(self) -> None:
        self.ours.git("switch", "--create", "edit")
        shutil.copytree(self._theirs / "target-prod", self._theirs / "published")
        self._dbt("parse", "dev")

    def our_edit(self) -> Cost:
        self._edit(self.ours.folder, next(self._our_edits))
        done = self.ours.reble("run")
        expect("edited", done.data["scope"]["edited"], [f"model_{self._edited}"])
        return done.cost

    def their_edit(self) -> Cost:
        self._edit(self._theirs, next(self._their_edits))
        selection = ("--select", "state:modified+", "--state", "published", "--defer")
        return self._dbt("build", "dev", *selection)

    def _edit(self, folder: Path, added: int) -> None:
        (folder / f"models/model_{self._edited}.sql").write_text(_model(self._edited, added))

    def _dbt(self, verb: str, target: str, *arguments: str) -> Cost:
        program = installed("dbt") / "bin/dbt"
        command: list[str | Path] = [
            program,
            verb,
            "--target",
            target,
            "--target-path",
            f"target-{target}",
        ]
        variables = {**NO_TELEMETRY, "HOME": str(self._theirs)}
        return run([*command, *arguments], self._theirs, variables).cost


def measure(settings: Settings) -> list[Row]:
    models = settings.scaled(500, least=32)
    contest = _Contest(settings, models)
    first = costs_in_turn(settings, ROUNDS, [contest.our_first_build, contest.their_first_build])
    contest.expect_same_rows()
    # With no Python to start, these would fail if they needed one.
    quiet = Project(settings.binary, contest.ours.folder, {"REBLE_PYTHON": "/bin/false"})
    idle = costs_in_turn(
        settings, QUIET_ROUNDS, [lambda: quiet.reble("status").cost, lambda: quiet.refresh().cost]
    )
    contest.start_editing()
    edited = costs_in_turn(settings, ROUNDS, [contest.our_edit, contest.their_edit])
    target = f"under {QUIET_SECONDS} s"
    return [
        faster_than(
            f"First build of a dbt project of {models} models", first[0], "`dbt build`", first[1], 1
        ),
        faster_than(
            "Its `run` after one edit", edited[0], "`dbt build` of `state:modified+`", edited[1], 1
        ),
        *(
            Row(what, cost, f"{cost.seconds:.2f} s", target, cost.seconds < QUIET_SECONDS)
            for what, cost in zip(("Its `status`", "Its quiet `run --refresh`"), idle, strict=True)
        ),
    ]
