"""What ten row checks add to a build, and the size of the report of 100 changed tables."""

from bench import events
from bench.builds import STAGING
from bench.duel import our_checkpoint
from bench.process import Cost, expect
from bench.project import Project
from bench.report import Row, no_slower_than
from bench.settings import Settings
from bench.turns import costs_in_turn
from bench.workload import Workload

ROUNDS = 5
# Between them they read every column of the model.
CHECKS = """-- not_null: event_id, customer_id, page, gross
-- check: event_id >= 0
-- check: customer_id between 0 and 999999
-- check: page like '/PRODUCTS/%'
-- check: gross >= 0
-- check: happened_at >= timestamp '2025-01-01'
-- check: happened_on = happened_at::date
"""
TABLES = 100
PAGE_BYTES = 5_000_000
ROOT = """-- key: id
select id, customer_id + {0} as customer_id, page || '?{0}' as page, amount + {0} as amount,
       happened_at + interval {0} day as happened_at
from events
where id % 10 <> {0}
"""
CHILD = "-- key: id\nselect * from model_0 where id <> {}\n"


def measure(settings: Settings) -> list[Row]:
    rows = settings.scaled(10_000_000, least=100)
    workload = Workload({"events": events.data_files(settings, rows)}, {"stg_events": STAGING})
    unbuilt = our_checkpoint(
        settings, "review-checks", lambda project: workload.install(project.create()), [workload]
    )
    before, after = _edit(settings)

    def prepare(project: Project) -> None:
        before.publish(project)
        after.write_models(project)
        project.reble("run")

    edited = our_checkpoint(settings, "review-report", prepare, [before, after])

    def build(header: str, checks: int) -> Cost:
        project = Project(settings.binary, unbuilt.restore())
        project.write_model("stg_events", header + STAGING)
        done = project.first_run()
        expect("The rows written", done.data["results"][0]["rows_written"], rows)
        expect("The checks", [each["status"] for each in done.data["checks"]], ["passed"] * checks)
        return done.cost

    checked, plain = costs_in_turn(
        settings, ROUNDS, [lambda: build(CHECKS, 10), lambda: build("", 0)]
    )
    work = f"Build of a model of {rows:,} rows with ten row checks"
    return [
        no_slower_than(work, checked, "No checks", plain, 1.35),
        _report(Project(settings.binary, edited.restore())),
    ]


def _edit(settings: Settings) -> tuple[Workload, Workload]:
    """In every table, rows are added and removed, and the others change in four columns."""
    inputs = {"events": events.data_files(settings, settings.scaled(10_000, least=300), files=1)}
    children = {f"model_{n}": CHILD.format(n) for n in range(1, TABLES)}
    before, after = (Workload(inputs, {"model_0": ROOT.format(n), **children}) for n in (1, 2))
    return before, after


def _report(project: Project) -> Row:
    done = project.reble("diff", "--output", "report.html")
    page = (project.folder / "report.html").read_bytes()
    expect("The tables in the report", page.count(b'<section id="t'), TABLES)
    expect("The charts in the report", page.count(b"<figure>"), 4 * TABLES)
    return Row(
        f"HTML report of {TABLES} changed tables",
        done.cost,
        f"a page of {len(page) / 1e6:.1f} MB",
        f"under {PAGE_BYTES / 1e6:g} MB",
        len(page) < PAGE_BYTES,
    )
