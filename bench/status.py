"""`status` on a branch of 300 models in a git checkout, against the Python tool.

Each tool has its own copy of one project, in which it has built every model on the branch.
"""

import shutil
from pathlib import Path

from bench import events
from bench.process import Cost, expect, medians
from bench.project import Project
from bench.report import Row, faster_than
from bench.settings import Settings

ROUNDS = 5
INPUT_ROWS = 100
ROOT_MODEL = """-- key: id
select id, customer_id, page, amount, happened_at
from events
where amount >= {least}
"""
# Subqueries, because the Python tool, set up as below, fails on a CTE or an aliased table.
MODEL = """-- key: id
select
    recent.id,
    recent.customer_id,
    coalesce(other.page, recent.page) as page,
    case when recent.amount > {number} then recent.amount else other.amount end as amount,
    recent.happened_at
from (
    select id, customer_id, page, amount, happened_at
    from {parent}
    where happened_at >= timestamp '2025-01-01' and id <> {number}
) as recent
left join (select id, page, amount from {other}) as other on other.id = recent.id
"""


def measure(settings: Settings) -> list[Row]:
    peer_program = settings.peer
    assert peer_program is not None
    count = settings.scaled(300, least=3)

    def build_peer(folder: Path) -> None:
        # Reading through Arrow keeps it from downloading a DuckDB extension.
        project = Project(peer_program, folder).create(git_sync=True, read_mode="arrow")
        _build_branch(settings, project, count)

    recipe = f"{peer_program}\n{ROOT_MODEL}{MODEL}"
    peer = Project(peer_program, settings.cached(f"status-peer-{count}", recipe, build_peer))
    ours = Project(settings.binary, settings.scratch("status")).create(git_sync=True)
    _build_branch(settings, ours, count)

    def without_caches() -> Cost:
        shutil.rmtree(ours.folder / ".reble", ignore_errors=True)
        return _status(ours, count)

    theirs, warm = medians([lambda: _status(peer, count), lambda: _status(ours, count)], ROUNDS)
    (cold,) = medians([without_caches], ROUNDS)
    return [
        Row(f"The Python tool's `status`, {count} models", theirs),
        faster_than("`status`", warm, theirs, 20),
        faster_than("`status` with `.reble/` deleted", cold, theirs),
    ]


def _name(number: int) -> str:
    return f"model_{number:03}"


def _build_branch(settings: Settings, project: Project, count: int) -> None:
    """Commits the models to main, then edits their root on a git branch and builds them all."""
    events.register(settings, project, INPUT_ROWS)
    project.write_model(_name(0), ROOT_MODEL.format(least=0))
    for number in range(1, count):
        parents = {"parent": _name((number - 1) // 2), "other": _name((number - 1) // 3)}
        project.write_model(_name(number), MODEL.format(number=number, **parents))
    (project.folder / ".gitignore").write_text(".reble/\ncatalog.db*\nwarehouse/\n")
    project.git("init", "--initial-branch=main")
    project.git("add", ".")
    project.git("commit", "--message=Add the models")
    project.git("switch", "--create", "feature")
    project.write_model(_name(0), ROOT_MODEL.format(least=1))
    results = project.reble("run").data["results"]
    expect("models built", sum(result["status"] == "ran" for result in results), count)


def _status(project: Project, count: int) -> Cost:
    status = project.reble("status")
    branch = status.data["data"]
    expect("the scope", set(branch["scope"]), {_name(number) for number in range(count)})
    expect("un-run changes", branch["un_run_changes"], [])
    return status.cost
