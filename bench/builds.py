"""First builds, of one large staging model and of the models over TPC-H."""

from functools import partial

from bench import events, limits, peer, tpch
from bench.answers import Answers
from bench.duel import Duel, Limit, Outcome
from bench.process import Cost
from bench.project import Project
from bench.report import Row, leaner_than
from bench.settings import Settings
from bench.workload import Workload

STAGING = """-- key: event_id
select id as event_id, customer_id, upper(page) as page,
       (amount * 1.2)::decimal(12, 2) as gross, happened_at, happened_at::date as happened_on
from events
where amount >= 0
"""


def measure_staging(settings: Settings) -> list[Row]:
    rows = settings.scaled(10_000_000, least=100)
    workload = Workload({"events": events.data_files(settings, rows)}, {"stg_events": STAGING})
    work = f"Build of a model of {rows:,} rows"
    outcome = _build(settings, "staging", work, workload, 2.5)
    memory = leaner_than(work, outcome.ours, peer.NAME, outcome.theirs, 3)
    return [outcome.rows[0], memory, *outcome.rows[1:]]


def measure_tpch(settings: Settings) -> list[Row]:
    factor = tpch.scale_factor(settings)
    workload = tpch.workload(settings, factor)
    work = f"Build of {len(workload.models)} models over TPC-H SF{factor:g}"
    return _build(settings, "tpch", work, workload, 2).rows


def _build(settings: Settings, name: str, work: str, workload: Workload, factor: float) -> Outcome:
    answers = Answers(settings, workload)

    def build(project: Project) -> Cost:
        cost = project.first_run().cost
        answers.check_iceberg(project, "local")
        return cost

    limit = Limit("Bare DuckDB's `COPY`", partial(limits.copy_models, settings, workload), 1.15)
    duel = Duel.prepared(
        settings, name, lambda project: workload.install(project.create()), [workload]
    )
    return duel.measure(work, build, factor, limit)
