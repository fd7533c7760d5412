"""300 tiny models in a git checkout: their first build, `status`, and a night with no new data.

The Python tool reads through Arrow, because to stream it loads an extension anew for each model.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from bench import events, peer
from bench.answers import Answers
from bench.duel import Act, Duel
from bench.process import BenchmarkError, Cost, expect
from bench.project import Project
from bench.report import Row, faster_than
from bench.settings import Settings
from bench.turns import costs_in_turn
from bench.workload import Workload

BRANCH = "feature"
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
    answers = Answers(settings, workload)
    edited = Duel.prepared(settings, "models", partial(edit, workload), [workload], ["arrow"])
    built = edited.then("built", partial(build, workload))
    published = built.then("published", lambda project: project.reble("promote"))

    def first_build(project: Project) -> Cost:
        cost = build(workload, project)
        answers.check_iceberg(project, BRANCH)
        return cost

    return [
        *edited.measure(f"First build of {count} tiny models", first_build, 20).rows,
        *_reading(built, f"`status` of {count} models", partial(status, workload)),
        *_reading(published, f"Quiet `run --refresh` of {count} models", quiet_refresh),
    ]


def _reading(duel: Duel, work: str, act: Act) -> list[Row]:
    outcome = duel.measure(work, act, 30, rounds=ROUNDS, warm=True)
    ours = duel.our_project()

    def cold() -> Cost:
        shutil.rmtree(ours.folder / ".reble", ignore_errors=True)
        return act(ours)

    (cost,) = costs_in_turn(duel.settings, ROUNDS, [cold])
    met = _works_without_files(ours, cold)
    hidden = "works with them hidden" if met else "fails with them hidden"
    return [
        *outcome.rows,
        Row(work, outcome.ours, hidden, "no data file or manifest read", met),
        faster_than(f"{work}, `.reble/` deleted", cost, peer.NAME, outcome.theirs),
    ]


def tree(settings: Settings, count: int) -> Workload:
    models = {"model_0": ROOT_MODEL} | {
        f"model_{n}": MODEL.format(number=n, parent=(n - 1) // 2, other=(n - 1) // 3)
        for n in range(1, count)
    }
    return Workload({"events": events.data_files(settings, INPUT_ROWS, files=1)}, models)


def edit(workload: Workload, project: Project) -> None:
    """Commits the models to a new project, and edits their root on a git branch."""
    workload.edited("model_0", ">= 1", ">= 0").install(project.create(git_sync=True))
    (project.folder / ".gitignore").write_text(".reble/\ncatalog.db*\nwarehouse/\n")
    project.git("init", "--initial-branch=main")
    project.git("add", ".")
    project.git("commit", "--message=Add the models")
    project.git("switch", "--create", BRANCH)
    project.write_model("model_0", ROOT_MODEL)


def build(workload: Workload, project: Project) -> Cost:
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
