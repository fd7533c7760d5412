"""A promote of 30 edited tables, and the same with ten times the rows."""

from bench import events
from bench.answers import Answers
from bench.duel import Duel, Outcome
from bench.process import Cost
from bench.project import Project
from bench.report import SAME, Row, no_slower_than
from bench.settings import Settings
from bench.workload import Workload

TABLES = 30
ROOT = "-- key: id\nselect * from events where amount >= 0\n"
CHILD = "-- key: id\nselect * from model_0 where id <> {}\n"


def measure(settings: Settings) -> list[Row]:
    rows = settings.scaled(20_000, least=100)
    small, large = _promote(settings, rows), _promote(settings, 10 * rows)
    growth = no_slower_than("Promote at ten times the rows", large.ours, small.ours, SAME)
    return [*small.rows, *large.rows, growth]


def _promote(settings: Settings, rows: int) -> Outcome:
    models = {f"model_{n}": CHILD.format(n) if n else ROOT for n in range(TABLES)}
    before = Workload({"events": events.data_files(settings, rows, files=1)}, models)
    after = before.edited("model_0", ">= 0", ">= 100")
    answers = Answers(settings, after)

    def prepare(project: Project) -> None:
        before.publish(project)
        after.write_models(project)
        project.reble("run")

    def promote(project: Project) -> Cost:
        cost = project.reble("promote").cost
        answers.check_iceberg(project)
        return cost

    duel = Duel(settings, f"promote-{rows}", prepare, (before, after))
    return duel.measure(f"Promote of {TABLES} tables of {rows:,} rows", promote, 20)
