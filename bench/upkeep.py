"""Compacting 2,000 small files and copying 10M rows, against the Python iceberg-ops and Spark.

Unless the real iceberg-ops is given, its place is taken by a stand-in written with PyIceberg.
"""

import json
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from pyiceberg.catalog.sql import SqlCatalog

from bench import events
from bench.bare_duckdb import connect, read_parquet
from bench.process import Cost, expect, median, run
from bench.project import NAMESPACE, Project
from bench.report import Row, ahead_of, under_memory
from bench.settings import ROOT, Settings
from bench.turns import Opponent, costs_in_turn, one_step
from bench.upkeep_stand_in import ROWS_PER_COMMIT

ROUNDS = 3
ROWS_PER_SMALL_FILE = 1000
MEMORY_LIMIT_MB = 500
HEADROOM_MB = 600
# Spark's first call loads and compiles its classes, and is not counted.
SPARK_CALLS = 4
STAND_IN = Path(__file__).with_name("upkeep_stand_in.py")
SPARK_SCRIPT = Path(__file__).with_name("spark_rewrite.py")


@cache
def totals(files: tuple[str | Path, ...]) -> object:
    with connect() as connection:
        return connection.execute(events.TOTALS.format(read_parquet(files))).fetchall()


@cache
def spark_installation() -> tuple[Path, list[str], dict[str, str]]:
    """The service tests' Python, jars and Java, which are installed on first use."""
    requirements = ROOT / "tests/services/requirements.txt"
    python = run([sys.executable, ROOT / "tools/toolchain.py", requirements], ROOT).output.strip()
    java = json.loads(run([sys.executable, ROOT / "tools/services.py"], ROOT).output)
    return Path(python) / "bin/python", java["jars"], java["environment"]


@dataclass(frozen=True)
class Work:
    """Each run gets a new table of the same files, and must leave the same rows."""

    settings: Settings
    files: list[Path]

    def project(self, catalog: str, *tables: str) -> Project:
        project = Project(self.settings.binary, self.settings.scratch("upkeep"), catalog=catalog)
        project.create(memory_limit=f"{MEMORY_LIMIT_MB}MB")
        for name in tables:
            project.register(name, events.table(project, name, self.files).write_metadata())
        return project

    def check(self, project: Project, table: str, most_files: int = sys.maxsize) -> None:
        tasks = project.table(table).scan().plan_files()
        files = tuple(task.file.file_path.removeprefix("file:") for task in tasks)
        expect(f"{table} has at most {most_files} files", len(files) <= most_files, True)
        expect(f"the totals of {table}", totals(files), totals(tuple(self.files)))

    def compact(self, catalog: str, action: Callable[[Project], Cost]) -> Cost:
        project = self.project(catalog, "events")
        cost = action(project)
        self.check(project, "events", most_files=2)
        return cost

    def copy(self, catalog: str, action: Callable[[Project], Cost]) -> Cost:
        project = self.project(catalog, "events")
        # The Python tool needs the destination to exist.
        with closing(SqlCatalog(catalog, **project.properties)) as tables:
            tables.create_table((NAMESPACE, "copied"), events.SCHEMA)
        cost = action(project)
        self.check(project, "copied")
        return cost

    def compact_in_spark(self) -> Cost:
        python, jars, variables = spark_installation()
        tables = [f"events_{call}" for call in range(SPARK_CALLS)]
        project = self.project("local", *tables)
        names = [f"{NAMESPACE}.{table}" for table in tables]
        job = project.folder / "job.json"
        job.write_text(json.dumps({"folder": str(project.folder), "jars": jars, "tables": names}))
        seconds = run([python, SPARK_SCRIPT, job], project.folder, variables).data
        for table in tables:
            self.check(project, table, most_files=2)
        return median([Cost(each) for each in seconds[1:]])


def peer_compact(program: Path | None, project: Project) -> Cost:
    python = program.with_name("python") if program else sys.executable
    verb = "real-compact" if program else "compact"
    return run([python, STAND_IN, verb, project.folder, f"{NAMESPACE}.events"], project.folder).cost


def peer_copy(program: Path | None, project: Project) -> Cost:
    if program is None:
        tables = [f"{NAMESPACE}.events", f"{NAMESPACE}.copied"]
        return run([sys.executable, STAND_IN, "copy", project.folder, *tables], project.folder).cost
    flags = ["--src-catalog", "sqlite", "--src-db-path", "catalog.db"]
    flags += ["--src-warehouse", "warehouse", "--src-namespace", NAMESPACE, "--src-table", "events"]
    flags += ["--dst-namespace", NAMESPACE, "--dst-table", "copied", "--quiet"]
    return run([program, "migrate-data", *flags], project.folder).cost


def measure(settings: Settings) -> list[Row]:
    count = settings.scaled(2000, least=10)
    rows = settings.scaled(10_000_000, least=1000)
    small = Work(settings, events.data_files(settings, count * ROWS_PER_SMALL_FILE, count))
    large = Work(settings, events.data_files(settings, rows))
    spark = f"{spark_installation()}\n{SPARK_SCRIPT.read_text()}"
    program = settings.ops_peer
    peer = "Python iceberg-ops" if program else "Stand-in for iceberg-ops"
    recipe = f"{program} {sys.executable} {events.ROWS}\n{STAND_IN.read_text()}"

    compacting, peer_compacting, spark_compacting = costs_in_turn(
        settings,
        ROUNDS,
        [lambda: small.compact("reble", lambda at: at.reble("maintain", "compact").cost)],
        [
            Opponent(
                "upkeep compact",
                recipe,
                one_step(lambda: small.compact("local", lambda at: peer_compact(program, at))),
            ),
            # One session gives all of its timings.
            Opponent("upkeep spark", spark, one_step(cache(small.compact_in_spark))),
        ],
    )
    copying, peer_copying = costs_in_turn(
        settings,
        ROUNDS,
        [lambda: large.copy("reble", lambda at: at.reble("copy", "events", "copied").cost)],
        [
            Opponent(
                "upkeep copy",
                recipe,
                one_step(lambda: large.copy("local", lambda at: peer_copy(program, at))),
            )
        ],
    )

    compaction = f"`maintain compact` of {count:,} files of {ROWS_PER_SMALL_FILE:,} rows"
    copy = f"`copy` of {rows:,} rows"
    spark_compacting = Cost(
        spark_compacting.seconds, None, SPARK_CALLS - 1, spark_compacting.reused
    )
    most_bytes = (MEMORY_LIMIT_MB + HEADROOM_MB) * 10**6
    return [
        ahead_of(compaction, compacting, peer, peer_compacting, 2.5),
        ahead_of(compaction, compacting, "Spark's rewrite_data_files, warm", spark_compacting, 1),
        under_memory(compaction, compacting, most_bytes),
        replace(
            ahead_of(copy, copying, peer, peer_copying, 2.5),
            against=f"{peer}, at its default of {ROWS_PER_COMMIT:,} rows a commit",
        ),
        under_memory(copy, copying, most_bytes),
    ]
