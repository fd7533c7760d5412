"""300 tiny models in a git checkout: their first build, `status`, and a night with no new data.

The Python tool reads through Arrow, because to stream it loads an extension anew for each model.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from bench import events, peer
from bench.answers import Answers
from bench.process import BenchmarkError, Cost, expect, medians
from bench.project import Project
from bench.report import Row, ahead_of, faster_than
from bench.settings import Settings
from bench.workload import Workload

BUILD_ROUNDS = 1  # The Python tool takes minutes.
ROUNDS = 5
INPUT_ROWS = 100
ROOT_MODEL = """-- key: id
select id, customer_id, page, amount, happened_at
from events
where amount >= 1
"""
MODEL = """-- key: id
select
    recent.id,
    recent.customer_id,
    coalesce(other.page, recent.page) as page,
    case when recent.amount > {number} then recent.amount else other.amount end as amount,
    recent.happened_at
from (
    select id, customer_id, page, amount, happened_at
    from model_{parent}
    where happened_at >= timestamp '2025-01-01' and id <> {number}
) as recent
left join (select id, page, amount from model_{other}) as other on other.id = recent.id
"""


def measure(settings: Settings) -> list[Row]:
    count = settings.scaled(300, least=3)
    workload = tree(settings, count)
    theirs = peer.project(settings, settings.scratch("models-peer"))
    ours = Project(settings.binary, settings.scratch("models"))
    rows = []

    def compare(work: str, act: Callable[[Project], Cost], rounds: int, factor: float) -> Cost:
        actions = [partial(act, theirs), partial(act, ours)]
        their_cost, our_cost = medians(actions, settings.rounds(rounds))
        rows.append(Row(f"{work}: {peer.NAME}", their_cost))
        rows.append(ahead_of(peer.NAME, work, our_cost, their_cost, factor))
        return their_cost

    def cold(act: Callable[[Project], Cost]) -> Cost:
        shutil.rmtree(ours.folder / ".reble", ignore_errors=True)
        return act(ours)

    def compare_reading(work: str, act: Callable[[Project], Cost]) -> None:
        their_cost = compare(work, act, ROUNDS, 30)
        (cost,) = medians([partial(cold, act)], settings.rounds(ROUNDS))
        rows.append(faster_than(f"{work}: with `.reble/` deleted", cost, their_cost))
        met = _works_without_files(ours, partial(cold, act))
        rows.append(Row(f"{work}: data files and manifests hidden", None, "", "works", met))

    compare(f"First build of {count} tiny models", partial(build, workload), BUILD_ROUNDS, 10)
    compare_reading(f"`status` of {count} models", partial(status, workload))
    answers = Answers(settings, workload)
    for project in (theirs, ours):
        project.reble("promote")
        answers.check_iceberg(project)
    compare_reading(f"Quiet `run --refresh` of {count} models", quiet_refresh)
    return rows


def tree(settings: Settings, count: int) -> Workload:
    models = {"model_0": ROOT_MODEL} | {
        f"model_{n}": MODEL.format(number=n, parent=(n - 1) // 2, other=(n - 1) // 3)
        for n in range(1, count)
    }
    return Workload({"events": events.data_files(settings, INPUT_ROWS, files=1)}, models)


def build(workload: Workload, project: Project) -> Cost:
    """Starts afresh: commits the models, edits their root on a git branch, and builds them all."""
    shutil.rmtree(project.folder)
    project.folder.mkdir()
    workload.edited("model_0", ">= 1", ">= 0").install(project.create(git_sync=True))
    (project.folder / ".gitignore").write_text(".reble/\ncatalog.db*\nwarehouse/\n")
    project.git("init", "--initial-branch=main")
    project.git("add", ".")
    project.git("commit", "--message=Add the models")
    project.git("switch", "--create", "feature")
    project.write_model("model_0", ROOT_MODEL)
    done = project.reble("run")
    built = sum(result["status"] == "ran" for result in done.data["results"])
    expect("models built", built, len(workload.models))
    return done.cost


def status(workload: Workload, project: Project) -> Cost:
    done = project.reble("status")
    expect("models out of scope", workload.models.keys() - done.data["data"]["scope"], set())
    expect("un-run changes", done.data["data"]["un_run_changes"], [])
    return done.cost


def quiet_refresh(project: Project) -> Cost:
    done = project.reble("run", "--refresh", "--change-set", "local")
    expect("a quiet refresh", done.data.get("status", "")[:11], "empty scope")
    return done.cost


def _works_without_files(project: Project, action: Callable[[], Cost]) -> bool:
    with _files_hidden(project):
        try:
            action()
        except BenchmarkError:
            return False
    return True


@contextmanager
def _files_hidden(project: Project) -> Iterator[None]:
    files = [file for file in project.warehouse.rglob("*") if file.suffix in (".avro", ".parquet")]
    for file in files:
        file.rename(f"{file}.hidden")
    try:
        yield
    finally:
        for file in files:
            file.with_name(f"{file.name}.hidden").rename(file)
