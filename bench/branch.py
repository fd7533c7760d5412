"""Creating a branch writes no data file, and costs the same on 5M rows as on five.

`branch create` touches only the state table. A run makes the refs on users' tables, so this also
times the run of a model that reads no rows: what is left is its ref and the pin on its input.
"""

import itertools
from collections.abc import Iterator
from functools import partial

from bench import events
from bench.mcp_client import McpClient, serve
from bench.process import Cost, expect, medians, run
from bench.project import Project
from bench.report import SAME, Row, no_slower_than
from bench.settings import Settings

ROUNDS = 15


def measure(settings: Settings) -> list[Row]:
    rows = settings.scaled(5_000_000, least=100)
    projects = [_project(settings, "branch-small", 5), _project(settings, "branch-large", rows)]
    settings.stop_if_preparing()
    rounds = settings.rounds(ROUNDS)
    names = (f"branch_{number}" for number in itertools.count())

    (start_up,) = medians(
        [lambda: run([settings.binary, "--version"], settings.folder).cost], rounds
    )
    created = medians([partial(_create, project, names) for project in projects], rounds)
    with serve(projects[0]) as small, serve(projects[1]) as large:
        called = medians([partial(_call, client, names) for client in (small, large)], rounds)
    pinned = medians([partial(_pin, project, names) for project in projects], rounds)
    for project in projects:
        expect("new Parquet files", list(project.folder.rglob("*.parquet")), [])

    report = [Row("`--version`, the cost of starting", start_up)]
    for what, (on_five, on_many) in {
        "`branch create`": created,
        "`reble_branch_create` in a running `reble mcp`": called,
        "`run` that only makes a ref and a pin": pinned,
    }.items():
        report.append(no_slower_than(f"{what}, {rows:,} rows", on_many, "5 rows", on_five, SAME))
    return report


def _project(settings: Settings, name: str, rows: int) -> Project:
    """The input's data files stay in the cache, so any Parquet file in the project is new."""
    project = Project(settings.binary, settings.scratch(name)).create()
    events.register(settings, project, rows)
    project.write_model("no_events", "select * from events limit 0")
    return project


def _create(project: Project, names: Iterator[str]) -> Cost:
    name = next(names)
    created = project.reble("branch", "create", name, "--change-set", name)
    expect("the new branch", created.data["branch"], name)
    return created.cost


def _call(client: McpClient, names: Iterator[str]) -> Cost:
    name = next(names)
    created = client.call("reble_branch_create", name=name, change_set=name)
    expect("the new branch", created.data["branch"], name)
    return created.cost


def _pin(project: Project, names: Iterator[str]) -> Cost:
    name = next(names)
    cost = project.reble("run", "--change-set", name).cost
    refs = {ref["ref"] for ref in project.reble("branch", "show", name).data["refs"]}
    expect("missing refs", {name, f"reble_pin__{name}__events"} - refs, set())
    return cost
