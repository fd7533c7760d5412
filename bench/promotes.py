"""A promote of 30 edited tables, and the same with ten times the rows."""

from bench import events
from bench.answers import Answers
from bench.duel import Duel, our_checkpoint
from bench.process import Cost
from bench.project import Project
from bench.report import SAME, Row, no_slower_than
from bench.settings import Settings
from bench.turns import costs_in_turn
from bench.workload import Workload

ROUNDS = 5
TABLES = 30
ROOT = "-- key: id\nselect * from events where amount >= 0\n"
CHILD = "-- key: id\nselect * from model_0 where id <> {}\n"


class Edit:
    """To the root of the models, which changes every table."""

    def __init__(self, settings: Settings, rows: int) -> None:
        models = {f"model_{n}": CHILD.format(n) if n else ROOT for n in range(TABLES)}
        before = Workload({"events": events.data_files(settings, rows, files=1)}, models)
        after = before.edited("model_0", ">= 0", ">= 100")
        self.workloads = (before, after)
        self._answers = Answers(settings, after)

    def prepare(self, project: Project) -> None:
        before, after = self.workloads
        before.publish(project)
        after.write_models(project)
        project.reble("run")

    def promote(self, project: Project) -> Cost:
        cost = project.reble("promote").cost
        self._answers.check_iceberg(project)
        return cost


def measure(settings: Settings) -> list[Row]:
    rows = settings.scaled(20_000, least=100)
    small, large = Edit(settings, rows), Edit(settings, 10 * rows)
    duel = Duel.prepared(settings, "promote", small.prepare, small.workloads)
    grown = our_checkpoint(settings, "promote-large", large.prepare, large.workloads)

    work = f"Promote of {TABLES} tables of {rows:,} rows"
    outcome = duel.measure(work, small.promote, 20, rounds=ROUNDS)
    actions = [
        lambda: large.promote(Project(settings.binary, grown.restore())),
        lambda: small.promote(duel.our_project()),
    ]
    on_many, on_few = costs_in_turn(settings, ROUNDS, actions)
    growth = no_slower_than(
        f"Promote at {10 * rows:,} rows", on_many, f"{rows:,} rows", on_few, SAME
    )
    return [*outcome.rows, growth]
