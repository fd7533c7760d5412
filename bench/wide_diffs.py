"""Diffs of 10M rows of twenty columns, after an edit to one column and after an increment."""

import json
from functools import partial
from pathlib import Path

from bench import events, limits
from bench.bare_duckdb import PARQUET, connect, literal, read_parquet
from bench.checkpoint import Checkpoint
from bench.delete_files import position_deletes
from bench.duel import our_checkpoint
from bench.iceberg_table import parquet_file
from bench.process import Cost, expect
from bench.project import Project
from bench.report import Row, no_slower_than
from bench.settings import Settings
from bench.turns import costs_in_turn
from bench.workload import Workload

ROUNDS = 3
NUMBERS = {
    "id": "id",
    "customer_id": "customer_id",
    "product_id": "(hash(id, 10) % 20000)::int",
    "store_id": "(hash(id, 11) % 400)::int",
    "session_id": "(hash(id, 12) % 1000000000)::bigint",
    "quantity": "(hash(id, 13) % 50 + 1)::int",
    "seconds": "(hash(id, 14) % 3600)::int",
    "amount": "amount",
    "discount": "((hash(id, 15) % 2000)::int * 0.01)::decimal(12, 2)",
    "tax": "((hash(id, 16) % 20000)::int * 0.01)::decimal(12, 2)",
    "weight": "(hash(id, 17) % 100000) / 7",
    "score": "(hash(id, 18) % 1000) / 1000",
}
TEXTS = {
    "page": "page",
    "status": "['new', 'paid', 'sent', 'refunded'][(hash(id, 19) % 4 + 1)::int]",
    "country": "'country ' || hash(id, 20) % 40",
    "email": "'customer' || customer_id || '@example.com'",
    "referrer": "'https://example.com/campaigns/' || hash(id, 21) % 800",
    "coupon": "if(hash(id, 22) % 5 = 0, 'C' || hash(id, 23) % 100000, null)",
}
TIMES = {
    "happened_at": "happened_at",
    "shipped_on": "happened_at::date + (hash(id, 24) % 10)::int",
}
COLUMNS = ", ".join(f"{value} as {name}" for name, value in (NUMBERS | TEXTS | TIMES).items())
MODEL = f"-- key: id\nselect {COLUMNS} from events\n"
EDITED = MODEL.replace("amount as", "if(id % 100 = 0, amount + 1, amount)::decimal(12, 2) as")
# Decodes every column, and does little else.
TOTALS = "select count(*)::text, {} from {{}}".format(
    ", ".join(
        [
            *(f"sum({name})::text" for name in NUMBERS),
            *(f"sum(strlen({name}))::text" for name in TEXTS),
            "sum(epoch_us(happened_at))::text, sum(shipped_on - date '2025-01-01')::text",
        ]
    )
)


def measure(settings: Settings) -> list[Row]:
    rows = settings.scaled(10_000_000, least=10_000)
    files = events.data_files(settings, rows)

    def publish(project: Project) -> None:
        events.register(settings, project.create(), rows)
        project.write_model("wide", MODEL)
        project.first_run()
        project.reble("promote")

    def edit(folder: Path) -> None:
        project = Project(settings.binary, folder)
        project.write_model("wide", EDITED)
        project.reble("run")

    def increment(condition: str, folder: Path) -> None:
        project = Project(settings.binary, folder)
        _raise_amounts(project, files, condition)
        done = project.reble("run", "--refresh", "--incremental", "always")
        expect("the way of building", done.data["results"][0]["mode"], "incremental")

    def diff(state: Checkpoint, changed: int) -> Cost:
        done = Project(settings.binary, state.restore()).reble("diff")
        (table,) = done.data["tables"]
        counts = [table[count] for count in ("added", "removed", "columns_changed", "unchanged")]
        expect("the counts", counts, [0, 0, {"amount": changed}, rows - changed])
        return done.cost

    def after_diff(*command: str) -> Cost:
        project = Project(settings.binary, edited.restore())
        project.reble("diff")
        return project.reble(*command).cost

    workload = Workload({"events": files}, {"wide": MODEL + EDITED})
    published = our_checkpoint(settings, "wide-diff", publish, [workload])
    edited = published.then("edited", edit)
    few = rows // 1000
    together = f"id between {rows // 2} and {rows // 2 + few - 1}"
    table = Project(settings.binary, edited.restore()).table("wide")
    sides = [
        [task.file.file_path for task in table.scan().use_ref(ref).plan_files()]
        for ref in ("main", "local")
    ]

    def scan_both() -> Cost:
        edited.restore()
        return limits.scan_events(settings, sides, rows, TOTALS)

    scan, one_column, clustered, scattered, comment, promote = costs_in_turn(
        settings,
        ROUNDS,
        [
            scan_both,
            partial(diff, edited, len(range(0, rows, 100))),
            partial(diff, published.then("clustered", partial(increment, together)), few),
            partial(
                diff,
                published.then("scattered", partial(increment, "id % 1000 = 0")),
                len(range(0, rows, 1000)),
            ),
            partial(after_diff, "diff", "--format", "markdown"),
            partial(after_diff, "promote", "--expect", "max-rows=2%"),
        ],
    )
    bare = "Bare DuckDB's scan of both sides"
    return [
        no_slower_than("Keyed diff after an edit to one column of 20", one_column, bare, scan, 0.4),
        no_slower_than("Diff after an increment of 0.1%, in one run", clustered, bare, scan, 0.1),
        no_slower_than("Diff after an increment of 0.1%, scattered", scattered, bare, scan, 0.1),
        no_slower_than("The Markdown report after that diff", comment, "The diff", one_column),
        no_slower_than("`promote --expect` after that diff", promote, "The diff", one_column),
    ]


def _raise_amounts(project: Project, files: list[Path], condition: str) -> None:
    """Updates those rows of `events` with position deletes and a new file."""
    updated = project.warehouse / "updated.parquet"
    field_ids = {field.name: field.field_id for field in events.SCHEMA.fields}
    with connect() as connection:
        source = f"{read_parquet(files)} where {condition}"
        positions = connection.execute(
            f"select filename, list(file_row_number order by id) from {source} group by 1"
        ).fetchall()
        connection.execute(
            f"copy (select * replace ((amount + 1)::decimal(12, 2) as amount) from {source}) "
            f"to {literal(updated)} ({PARQUET}, field_ids {field_ids})"
        )
    marks = position_deletes(project.warehouse / "positions.parquet", dict(sorted(positions)))
    table_uuid = project.table("events").metadata.table_uuid
    writer = events.table(project, "events-updated", files)
    writer.delete([marks])
    writer.append([parquet_file(updated)])
    metadata = writer.write_metadata()
    same_table = {"table-uuid": str(table_uuid)}
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | same_table))
    project.point("events", metadata)
