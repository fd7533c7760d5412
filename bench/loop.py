"""Edit, run, diff and publish, on the models over TPC-H, against SQLMesh and dbt-duckdb.

One edit changes a column that few models read. The other drops rows, so no descendant is spared.
"""

from functools import partial
from pathlib import Path

from bench import tpch
from bench.answers import Answers
from bench.checkpoint import Checkpoint
from bench.duel import our_checkpoint
from bench.process import expect, total
from bench.project import Project
from bench.report import Row, ahead_of, faster_than
from bench.rivals import DATABASE, SCHEMA, Dbt, Rival, SqlMesh
from bench.settings import Settings, installed
from bench.turns import Opponent, Steps, take_turns
from bench.workload import Workload

ROUNDS = 3
SCALE_FACTOR = 0.25
EDITS = {"a column": tpch.COLUMN_EDIT, "a filter": tpch.FILTER_EDIT}
RIVALS: list[type[Rival]] = [SqlMesh, Dbt]
# For each edit, how many times as fast as each of those.
TARGETS = {"a column": [1, 1], "a filter": [8, 5]}


def measure(settings: Settings) -> list[Row]:
    factor = tpch.scale_factor(settings, SCALE_FACTOR)
    before = tpch.workload(settings, factor)
    ours = our_checkpoint(settings, "loop", before.publish, [before])
    theirs = {rival: _published(settings, rival, before) for rival in RIVALS}
    edits = {edited: before.edited(*edit) for edited, edit in EDITS.items()}
    wanted = {edited: Answers(settings, after) for edited, after in edits.items()}
    rows = []
    for edited, after in edits.items():
        work = f"Loop on TPC-H SF{factor:g}, editing {edited}"
        opponents = [
            Opponent(
                f"{work} {rival.title}",
                f"{start.recipe}\n{after.recipe}",
                partial(_their_loop, rival, start, after, wanted[edited]),
            )
            for rival, start in theirs.items()
        ]
        action = partial(_our_loop, settings, ours, after, wanted[edited])
        our_steps, *their_steps = take_turns(settings, ROUNDS, [action], opponents)
        for rival, steps, target in zip(RIVALS, their_steps, TARGETS[edited], strict=True):
            rows += _report(work, our_steps, rival.title, steps, target)
    return rows


def _published(settings: Settings, rival: type[Rival], workload: Workload) -> Checkpoint:
    def prepare(folder: Path) -> None:
        rival(folder).publish(workload)

    recipe = f"{installed(rival.program)}\n{workload.recipe}"
    return Checkpoint(settings, f"loop-{rival.program}", prepare, recipe)


def _our_loop(settings: Settings, start: Checkpoint, after: Workload, answers: Answers) -> Steps:
    project = Project(settings.binary, start.restore())
    after.write_models(project)
    run, diff, promote = (project.reble(verb) for verb in ("run", "diff", "promote"))
    differs = any(table["removed"] or table["changed"] for table in diff.data["tables"])
    expect("the diff shows the edit", differs, True)
    answers.check_iceberg(project)
    return {"run": run.cost, "diff": diff.cost, "publish": promote.cost}


def _their_loop(rival: type[Rival], start: Checkpoint, after: Workload, answers: Answers) -> Steps:
    project = rival(start.restore())
    project.write_models(after)
    steps = project.loop()
    answers.check_duckdb(project.folder / DATABASE, SCHEMA)
    return steps


def _report(work: str, ours: Steps, rival: str, theirs: Steps, target: float) -> list[Row]:
    """Our total has every step, also one that the rival cannot do."""
    rows = [ahead_of(work, total(list(ours.values())), rival, total(list(theirs.values())), target)]
    for step, cost in ours.items():
        if step in theirs:
            rows.append(faster_than(f"Of that, {step}", cost, rival, theirs[step]))
        else:
            rows.append(Row(f"Of that, {step}", cost, "it has no such command", against=rival))
    return rows
