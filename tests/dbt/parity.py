"""Builds a dbt project with real dbt-duckdb and with reble, and compares all that they leave."""

import argparse
import json
import shutil
import sqlite3  # noqa: F401 (before the wheels, which load a libstdc++ that is too old for it)
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import yaml

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

from comparison import compare
from dbt_side import OFFLINE_DUCKDB, DbtSide, quoted, table_names
from reble_side import RebleSide

NOT_COPIED = (".git", ".reble", ".venv", "reble.yml", "dbt_packages", "target", "logs")


def copy_files(source, destination):
    def ignore(folder, names):
        # Further down, "logs" or "target" may be a folder of models.
        return NOT_COPIED if "dbt_project.yml" in names else ()

    shutil.copytree(source, destination, ignore=ignore, dirs_exist_ok=True)


def local_packages(project):
    for file in (project / "packages.yml", project / "dependencies.yml"):
        listed = (yaml.safe_load(file.read_text()) or {}) if file.exists() else {}
        for entry in listed.get("packages") or []:
            if "local" in entry:
                package = (project / entry["local"]).resolve()
                yield package
                yield from local_packages(package)


def copy_project(source, destination):
    """With its packages, installed as `dbt deps` would leave them."""
    copy_files(source, destination)
    for package in [*source.glob("dbt_packages/*/")] or local_packages(source):
        name = yaml.safe_load((package / "dbt_project.yml").read_text())["name"]
        copy_files(package, destination / "dbt_packages" / name)


class Pair:
    """Two copies of `project` in `folder`, which get the same sources and the same edits."""

    def __init__(self, project, folder, python=sys.executable, env=None, database=None):
        self.reble = RebleSide(folder, python, env or {})
        self.roots = (self.reble.root, folder / "dbt")
        for root in self.roots:
            copy_project(project, root)
        self.dbt = DbtSide(folder / "dbt", self.reble.project.env, database)
        self.sources = set()
        self.variables = {}
        # By table, the columns that hold the time of a build or something made from it.
        self.clock = {}
        self.rounds = 0

    def load(self, name, data, replace=False):
        self.sources.add(name)
        self.dbt.load(name, data, replace)
        self.reble.load(name, data, replace)

    def append(self, name, data):
        self.load(name, data)

    def replace(self, name, data):
        self.load(name, data, replace=True)

    def write(self, path, text):
        for root in self.roots:
            (root / path).write_text(text)

    def edit(self, path, old, new):
        text = (self.dbt.root / path).read_text()
        assert old in text
        self.write(path, text.replace(old, new))

    def hand_over(self, name):
        """Copy a table that dbt has built to Iceberg, as a team that moves there would."""
        self.reble.load(name, self.dbt.arrow(name), replace=True)

    def build(self, select=None, exclude=None, full_refresh=False):
        """One round on both sides.

        A failing test blocks publishing, so reble then builds on a new branch. The next round
        does not see what that branch's incremental models and snapshots took in.
        """
        self.rounds += 1
        selection = ["--select", select] if select else []
        selection += ["--exclude", exclude] if exclude else []
        variables = ["--vars", json.dumps(self.variables, default=str)] if self.variables else []

        dbt = self.dbt.build(selection, variables, full_refresh)
        dbt.tables = self.dbt.tables(skip=self.sources)

        change_set = f"round_{self.rounds}" if dbt.blocks_publishing else "main"
        options = [*selection, *(["--full-refresh"] if full_refresh else [])]
        options += ["--keep-going"] if dbt.errors else []
        reble = self.reble.build(change_set, options, variables)
        disabled = self.dbt.project.get("disabled", [])
        self.reble.judge(reble, change_set, variables, dbt.verdicts, disabled, bool(selection))
        reble.tables = self.reble.tables(skip=self.sources)
        return compare(dbt, reble, self.clock)

    def agree(self, **options):
        """Build, and fail unless both sides succeed with the same result."""
        report = self.build(**options)
        assert not report.problems, f"round {self.rounds}:\n{report}"
        return report

    def close(self):
        self.dbt.close()
        self.reble.project.close()


def read_sources(file):
    with duckdb.connect(file, read_only=True, config=OFFLINE_DUCKDB) as database:
        database.execute("set TimeZone = 'UTC'")
        names = table_names(database)
        return {name: database.sql(f"from {quoted(name)}").to_arrow_table() for name in names}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="a dbt project, which is only read")
    add("--sources", type=Path, metavar="X.duckdb", help="its tables are loaded into both sides")
    add("--vars", type=yaml.safe_load, default={}, metavar="YAML")
    add("--select")
    add("--exclude")
    add("--rounds", type=int, default=1, help="each adds an equal share of every source's rows")
    add("--env", action="append", default=[], metavar="NAME=VALUE", help="for env_var")
    add(
        "--clock",
        action="append",
        default=[],
        metavar="SCHEMA.TABLE.COLUMN",
        help="a column that holds the time of the build; those of snapshots are known",
    )
    add("--python", default=sys.executable, help="the Python whose dbt-core reble uses")
    add("--keep", type=Path, metavar="FOLDER", help="a new folder to work in and leave behind")
    return parser.parse_args()


def run_rounds(pair, arguments):
    sources = read_sources(arguments.sources) if arguments.sources else {}
    pair.variables = arguments.vars
    agreed = True
    # A source may be a seed's table, which dbt does not know to load first.
    pair.dbt.build(["--select", "resource_type:seed"], ["--vars", json.dumps(arguments.vars)])
    for done in range(arguments.rounds):
        for name, data in sources.items():
            start, end = (len(data) * share // arguments.rounds for share in (done, done + 1))
            pair.append(name, data[start:end])
        report = pair.build(arguments.select, arguments.exclude)
        clock = {
            name: [*columns] for name, columns in pair.dbt.project.get("snapshots", {}).items()
        }
        for table, _, column in (entry.rpartition(".") for entry in arguments.clock):
            clock.setdefault(table, []).append(column)
        report = compare(report.dbt, report.reble, clock)
        print(f"Round {done + 1}, on reble's {pair.reble.ref}\n{report}", flush=True)
        agreed = agreed and not report.problems
    return agreed


def main():
    arguments = parse_arguments()
    env = dict(entry.split("=", 1) for entry in arguments.env)
    # Sources may name the database, which DuckDB calls after its file.
    database = arguments.sources.stem if arguments.sources else None
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        pair = Pair(arguments.folder.resolve(), folder, arguments.python, env, database)
        with closing(pair):
            return 0 if run_rounds(pair, arguments) else 1


if __name__ == "__main__":
    sys.exit(main())
