"""100 revisions that each add a column, and `status` after them, against the Python iceberg-ops.

Ours are SQL, and the peer's are the same changes in Python. Unless the real program is given, the
peer is the stand-in in tools/, which makes the same commits through PyIceberg.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog

from bench.process import Cost, expect, run
from bench.project import NAMESPACE
from bench.report import Row, ahead_of
from bench.settings import Settings
from bench.turns import Opponent, Steps, take_turns

ROUNDS = 5
STAND_IN = Path(__file__).resolve().parent.parent / "tools/ops_stand_in.py"
FLAGS = ["--catalog", "sqlite", "--db-path", "catalog.db", "--warehouse", "warehouse"]
SQL_REVISION = "-- upgrade\nALTER TABLE orders ADD COLUMN c{version} string;\n"
PYTHON_REVISION = """from pyiceberg.types import StringType
from iceberg_ops.migration import BaseMigration

class Migration(BaseMigration):
    version = "{version}"
    description = "add"

    def upgrade(self, ctx):
        ctx.add_column("orders", "c{version}", StringType())

    def downgrade(self, ctx):
        ctx.delete_column("orders", "c{version}")
"""


@dataclass
class Tool:
    command: Sequence[str | Path]
    suffix: str
    revision: str
    versions: list[str]
    empty_folder: Callable[[], Path]
    folder: Path = field(init=False)

    def steps(self) -> Steps:
        return {"migrate": self.migrate(), "status": self.status()}

    def migrate(self) -> Cost:
        """Applies every revision to a new table of one row."""
        self.folder = self.empty_folder()
        (self.folder / "migrations").mkdir()
        for version in self.versions:
            file = self.folder / f"migrations/{version}_add{self.suffix}"
            file.write_text(self.revision.format(version=version))
        catalog = SqlCatalog(
            "local",
            uri=f"sqlite:///{self.folder}/catalog.db",
            warehouse=f"file://{self.folder}/warehouse",
        )
        catalog.create_namespace(NAMESPACE)
        rows = pa.table({"id": [1]})
        table = catalog.create_table((NAMESPACE, "orders"), rows.schema)
        table.append(rows)

        done = run([*self.command, *FLAGS, "--namespace", NAMESPACE, "migrate"], self.folder)
        wanted = ["id", *(f"c{version}" for version in self.versions)]
        expect("the columns", table.refresh().schema().column_names, wanted)
        return done.cost

    def status(self) -> Cost:
        done = run([*self.command, *FLAGS, "--namespace", NAMESPACE, "status"], self.folder)
        expect("applied revisions", done.output.count("[applied"), len(self.versions))
        return done.cost


def measure(settings: Settings) -> list[Row]:
    count = settings.scaled(100, least=3)
    versions = [f"{number:04}" for number in range(1, count + 1)]
    name = "Python iceberg-ops" if settings.ops_peer else "Stand-in for iceberg-ops"
    peer = Tool(
        [settings.ops_peer] if settings.ops_peer else [sys.executable, STAND_IN],
        ".py",
        PYTHON_REVISION,
        versions,
        lambda: settings.scratch("migrations-peer"),
    )
    ours = Tool(
        [settings.binary.with_name("iceberg-ops")],
        ".sql",
        SQL_REVISION,
        versions,
        lambda: settings.scratch("migrations"),
    )
    program = settings.ops_peer or STAND_IN
    recipe = f"{program} {sys.executable} {versions}\n{PYTHON_REVISION}"
    if not settings.ops_peer:
        recipe += STAND_IN.read_text()
    our_steps, their_steps = take_turns(
        settings, ROUNDS, [ours.steps], [Opponent("migrations", recipe, peer.steps)]
    )
    return [
        ahead_of(work, our_steps[step], name, their_steps[step], factor)
        for step, work, factor in [
            ("migrate", f"`migrate` of {count} revisions", 20),
            ("status", f"`status` of {count} revisions", 10),
        ]
    ]
