"""Every command that writes, set up so that it can be run again and again under a fault."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, Project, sorted_rows
from migrating import HISTORY, history, sql_revision

LIBRARY = Path(os.environ.get("REBLE_FAULTS") or ROOT / "build/tests/faults/libfaults.so")
YEAR = 365 * 86_400


def faulty(project: Project, **settings: object) -> dict[str, str]:
    """The environment for one faulty process. tests/faults/faults.cpp lists the settings."""
    assert LIBRARY.is_file(), f"{LIBRARY} does not exist: run make test, or set REBLE_FAULTS"
    named = {name.upper(): str(value) for name, value in settings.items()}
    preload = {"LD_PRELOAD": str(LIBRARY), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    return {**preload, "FAULT_UNDER": str(project.folder), **named}


@dataclass
class Command:
    words: str
    # It may return a further argument.
    prepare: Callable[[Project], str | None] = lambda project: None
    outputs: tuple[str, ...] = ()
    # Whether readers see all of its changes at once.
    atomic: bool = True


def edited(project: Project) -> None:
    project.edit("orders", "amount > 10", "amount > 0")


def built(project: Project) -> None:
    edited(project)
    project.reble("run")


def promoted(project: Project) -> str:
    built(project)
    return project.reble("promote").data["promote"]


def abandoned(project: Project) -> None:
    built(project)
    project.configure("  ttl_days: 0\n")


def with_revision(project: Project) -> None:
    upgrade = "ALTER TABLE raw_orders ADD COLUMN note string; UPDATE raw_orders SET note = 'n';"
    sql_revision(project, "0001_note", upgrade)


def with_renaming(project: Project) -> None:
    project.append("old", id=[7])
    upgrade = """
        CREATE TABLE fresh (id bigint); INSERT INTO fresh SELECT id + 1 FROM old;
        DROP TABLE old; ALTER TABLE fresh RENAME TO old;"""
    sql_revision(project, "0001_swap", upgrade)


def migrated(project: Project) -> None:
    with_revision(project)
    project.reble("schema", "migrate")


def fragmented(project: Project) -> None:
    project.append("raw_orders", id=[4], amount=[40])


def compacted(project: Project) -> None:
    fragmented(project)
    project.reble("maintain", "compact", "raw_orders")


def littered(project: Project) -> None:
    stray = Path(project.table("raw_orders").location()[len("file://") :]) / "data/stray.parquet"
    stray.write_text("debris")
    os.utime(stray, (0, 0))


def with_csv(project: Project) -> None:
    project.write("more.csv", "id,amount\r\n4,40\r\n")


def unconfigured(project: Project) -> None:
    shutil.rmtree(project.root)
    project.root.mkdir()


COMMANDS = {
    "init": Command("init --example --yes", unconfigured, ("reble.yml", "models/orders.sql")),
    "load": Command("load raw_orders more.csv", with_csv),
    "run": Command("run", edited),
    "run on main": Command("run --change-set main", edited),
    "diff": Command("diff -o report.md --export rows", built, ("report.md",)),
    "query": Command("query 'from orders' --output rows.csv", outputs=("rows.csv",)),
    "promote": Command("promote", built),
    "revert": Command("revert --yes", promoted),
    "discard": Command("branch discard local --yes", built),
    "gc": Command("gc", abandoned),
    "revision": Command(
        "schema revision -m base --baseline", outputs=("migrations/0001_base.sql",)
    ),
    "migrate": Command("schema migrate", with_revision),
    "migrate in steps": Command("schema migrate", with_renaming, atomic=False),
    "rollback": Command("schema rollback --target 0", migrated),
    "compact": Command("maintain compact raw_orders", fragmented),
    "expire": Command("maintain expire raw_orders --older-than 0", compacted),
    "orphans": Command("maintain orphans raw_orders --delete", littered),
    "copy": Command("copy raw_orders archive"),
}


def on_main(project: Project) -> dict[str, object]:
    """The columns and rows of each table that has any, and the applied revisions."""
    seen: dict[str, object] = {}
    for _, name in project.catalog.list_tables("default"):
        if name != "_reble_state" and (rows := project.arrow(name)).num_rows:
            seen[name] = (rows.column_names, sorted_rows(rows))
    if applied := [version for version, was in history(project).items() if was == "applied"]:
        seen[HISTORY] = applied
    return seen


def branches(project: Project) -> dict[str, list[tuple]]:
    """The rows of every other ref of the shop's tables."""
    return {
        f"{table}@{ref}": project.rows(table, ref)
        for table in ("raw_orders", "orders", "totals")
        for ref in project.refs(table)
        if ref != "main"
    }


class Trials:
    """One command in one project, with what it is meant to leave and a way back to the start."""

    def __init__(self, project: Project, command: Command, spare: Path):
        self.project, self.command, self.saved = project, command, spare / "saved"
        further = command.prepare(project)
        self.args = shlex.split(command.words) + ([further] if further else [])
        shutil.copytree(project.folder, self.saved)
        self.before = on_main(project)
        log = spare / "writes"
        project.cli(*self.args, env=faulty(project, fault_log=log))
        self.writes = log.read_text().splitlines()
        self.after = self.outcome()

    def outputs(self) -> dict[str, str]:
        files = {name: self.project.root / name for name in self.command.outputs}
        return {name: file.read_text() for name, file in files.items() if file.exists()}

    def outcome(self) -> tuple:
        return on_main(self.project), branches(self.project), self.outputs()

    def some_writes(self, count: int, phase: float) -> list[int]:
        """Evenly spread numbers of writes; all of them under REBLE_ALL_FAULTS=1."""
        total = len(self.writes)
        if os.environ.get("REBLE_ALL_FAULTS"):
            return list(range(1, total + 1))
        return sorted({1 + int((step + phase) * total / count) for step in range(count)})

    def check_recovery(self, done: subprocess.CompletedProcess[str]) -> None:
        """Nothing partial is to be seen, and repeating the command ends as an undisturbed one."""
        if done.returncode != 0:
            assert on_main(self.project) in (self.before, self.after[0]) or not self.command.atomic
            assert self.outputs().items() <= self.after[2].items()
            self.project.cli(*self.args)
        assert self.outcome() == self.after

    def kill_by(self, write: int) -> subprocess.CompletedProcess[str]:
        """At that write or an earlier one, since DuckDB may join some writes in another run."""
        while (done := self.run(fault="kill", fault_at=write)).returncode == 0 and write > 1:
            write -= 1
        return done

    def run(self, **settings: object) -> subprocess.CompletedProcess[str]:
        """Run the command from the start, under a fault."""
        self.project.close()
        shutil.rmtree(self.project.folder)
        shutil.copytree(self.saved, self.project.folder)
        return self.project.cli(*self.args, code=None, env=faulty(self.project, **settings))
