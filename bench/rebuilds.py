"""Runs in which most work can be avoided: after a narrow edit, and after a small append."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from bench import events, tpch
from bench.answers import Answers
from bench.duel import Duel
from bench.peer import NAME, Peer
from bench.process import Cost, Finished
from bench.project import Project
from bench.report import Row
from bench.settings import Settings
from bench.workload import Workload

# The Python tool refuses this kind, so its copies of the models go without the line.
INCREMENTAL = "-- kind: incremental\n"
NIGHTLY_MODELS = {
    "stg_events": """-- key: event_id
select id as event_id, customer_id, page, amount, happened_at, happened_at::date as happened_on
from events
where amount > 0
""",
    "large_sales": """-- key: event_id
select event_id, customer_id, (amount * 1.2)::decimal(12, 2) as gross, happened_on
from stg_events
where amount >= 750
""",
    "daily_sales": """-- key: happened_on
select happened_on, count(*) as sales, sum(amount) as revenue,
       count(distinct customer_id) as customers
from stg_events
group by happened_on
""",
    "daily_pages": """-- key: happened_on, page
select happened_on, page, count(*) as sales, sum(amount) as revenue, max(amount) as largest
from stg_events
group by happened_on, page
""",
}


def measure_edit(settings: Settings) -> list[Row]:
    before = tpch.workload(settings, tpch.scale_factor(settings))
    after = before.edited(*tpch.COLUMN_EDIT)

    def prepare(project: Project) -> None:
        before.publish(project)
        after.write_models(project)

    duel = Duel.prepared(settings, "edit", prepare, (before, after))
    work = "Run after editing a column that few models read"
    answers = Answers(settings, after)
    return _rebuild(duel, work, lambda project: project.reble("run"), answers, "local", 5)


def measure_refresh(settings: Settings) -> list[Row]:
    rows = settings.scaled(10_000_000, least=100)
    old = events.data_files(settings, rows)
    new = events.data_files(settings, rows // 100, files=1, first=rows)
    plain = Workload({"events": old}, NIGHTLY_MODELS)
    grown = Workload({"events": old + new}, NIGHTLY_MODELS)
    marked = replace(plain, models={name: INCREMENTAL + sql for name, sql in plain.models.items()})

    def prepare(project: Project) -> None:
        (plain if isinstance(project, Peer) else marked).publish(project)
        project.append("events", new)

    duel = Duel.prepared(settings, "refresh", prepare, (plain, grown))
    work = f"Refresh after a 1% append to {rows:,} rows"
    answers = Answers(settings, grown)
    return _rebuild(duel, work, lambda project: project.refresh(), answers, "main", 10)


def _rebuild(
    duel: Duel,
    work: str,
    command: Callable[[Project], Finished],
    answers: Answers,
    branch: str,
    factor: float,
) -> list[Row]:
    notes = {}

    def rebuild(project: Project) -> Cost:
        done = command(project)
        answers.check_iceberg(project, branch)
        notes[NAME if isinstance(project, Peer) else "reble"] = _treatment(done)
        return done.cost

    rows = duel.measure(work, rebuild, factor).rows
    return rows + [
        Row(f"What {who} did with the models", None, note) for who, note in notes.items()
    ]


def _treatment(run: Finished) -> str:
    """Such as `2 full, 14 skipped`."""
    counts = Counter(
        (result.get("mode") or "full") if result["status"] == "ran" else result["status"]
        for result in run.data["results"]
    )
    return ", ".join(f"{count} {way}" for way, count in sorted(counts.items()))
