"""Diffs of 10M rows of which 1% changed: keyed, keyed with the new side shuffled, and keyless."""

from functools import partial

from bench import events, limits
from bench.duel import Duel, Limit
from bench.process import Cost, expect
from bench.project import Project
from bench.report import Row, under_memory
from bench.settings import Settings
from bench.workload import Workload

KEY = "-- key: id\n"
BEFORE = "select id, customer_id, page, amount, happened_at from events\n"
AFTER = BEFORE.replace("amount", "if(id % 100 = 0, amount + 1, amount)::decimal(12, 2) as amount")
SHUFFLED = f"{KEY}{AFTER}order by hash(id, 5)\n"


def measure(settings: Settings) -> list[Row]:
    rows = settings.scaled(10_000_000, least=100)
    inputs = {"events": events.data_files(settings, rows)}
    before = Workload(inputs, {"keyed": KEY + BEFORE, "shuffled": KEY + BEFORE, "keyless": BEFORE})
    after = Workload(inputs, {"keyed": KEY + AFTER, "shuffled": SHUFFLED, "keyless": AFTER})

    def prepare(project: Project) -> None:
        before.publish(project)
        after.write_models(project)
        project.reble("run")

    duel = Duel.prepared(settings, "diff", prepare, (before, after))
    table = duel.our_project().table("keyed")
    sides = [
        [task.file.file_path for task in table.scan().use_ref(ref).plan_files()]
        for ref in ("main", "local")
    ]
    scan = partial(limits.scan_events, settings, sides, rows)
    limit = Limit("Bare DuckDB's scan of both sides", scan, 1.2)
    outcomes = [
        duel.measure(
            f"Keyed diff of {rows:,} rows, 1% changed", partial(diff, "keyed", rows), 4, limit
        ),
        duel.measure("Keyed diff, rows shuffled", partial(diff, "shuffled", rows), 5),
        duel.measure("Keyless diff", partial(diff, "keyless", rows), 2.5),
    ]
    return [row for outcome in outcomes for row in outcome.rows]


def measure_spilling(settings: Settings) -> list[Row]:
    rows = settings.scaled(100_000_000, least=1000)
    project = Project(settings.binary, settings.scratch("spilling-diff")).create(memory_limit="2GB")
    events.register(settings, project, rows)
    project.write_model("shuffled", KEY + BEFORE)
    project.first_run()
    project.reble("promote")
    project.write_model("shuffled", SHUFFLED)
    project.reble("run")
    settings.stop_if_preparing()
    work = f"Keyed diff of {rows:,} rows, shuffled, under `memory_limit: 2GB`"
    return [under_memory(work, diff("shuffled", rows, project), 2_000_000_000)]


def diff(model: str, rows: int, project: Project) -> Cost:
    """Of a model that was edited from `BEFORE` to `AFTER`."""
    done = project.reble("diff", model)
    (table,) = done.data["tables"]
    edited = len(range(0, rows, 100))
    wanted = (edited, edited, 0, 0) if model == "keyless" else (0, 0, edited, rows - edited)
    got = tuple(table[count] for count in ("added", "removed", "changed", "unchanged"))
    expect(f"rows added, removed, changed and unchanged in {project.folder}", got, wanted)
    return done.cost
