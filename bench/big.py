"""A 50M-row model is built, edited, rebuilt and diffed within a memory limit.

Each step runs once, so its time is not a median. The edit keeps the order of the rows.
"""

import shutil

from bench import events
from bench.process import Cost, expect
from bench.project import Project
from bench.report import Row, under_memory
from bench.settings import Settings

MOST_BYTES = 1_600_000_000
MODEL = """-- key: id
select id, customer_id, page, ({amount})::decimal(12, 2) as amount, happened_at
from events
"""


def measure(settings: Settings) -> list[Row]:
    rows = settings.scaled(50_000_000, least=100)
    project = Project(settings.binary, settings.scratch("big")).create(memory_limit="1GB")
    events.register(settings, project, rows)

    build = _build(project, "amount", rows)
    project.reble("promote")
    rebuild = _build(project, "if(id % 100 = 0, amount + 1, amount)", rows)
    diff = project.reble("diff")

    changed = len(range(0, rows, 100))
    wanted = {
        "added": 0,
        "removed": 0,
        "changed": changed,
        "unchanged": rows - changed,
        "columns_changed": {"amount": changed},
    }
    (table,) = diff.data["tables"]
    expect("the diff", {key: table[key] for key in wanted}, wanted)
    shutil.rmtree(project.folder)
    return [
        under_memory(f"`run`, {rows:,} rows, `memory_limit: 1GB`", build, MOST_BYTES),
        under_memory("`run` on a branch, after an edit", rebuild, MOST_BYTES),
        under_memory(f"`diff`, {changed:,} rows changed", diff.cost, MOST_BYTES),
    ]


def _build(project: Project, amount: str, rows: int) -> Cost:
    project.write_model("sales", MODEL.format(amount=amount))
    run = project.reble("run")
    expect("rows written", [result["rows_written"] for result in run.data["results"]], [rows])
    return run.cost
