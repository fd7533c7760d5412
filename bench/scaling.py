"""How time and memory grow at ten times the rows, data files, snapshots and models."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import diffs, events, many_models
from bench.checkpoint import Checkpoint
from bench.iceberg_table import TableWriter, parquet_file
from bench.process import expect, total
from bench.project import Project
from bench.report import Row, no_slower_than, under_memory
from bench.settings import Settings
from bench.turns import Steps, take_turns

ROUNDS = 1
MOST_GROWTH = 12
MOST_GROWTH_WITH_ROWS = 11
MEMORY_LIMIT = {"REBLE_ENGINES__DUCKDB__MEMORY_LIMIT": "1GB"}
MOST_BYTES = 1_600_000_000
ROWS_PER_FILE = 100

Action = Callable[[], Steps]


def measure_rows(settings: Settings) -> list[Row]:
    def at(rows: int) -> Action:
        return _loop(settings, f"rows-{rows}", rows, [events.data_files(settings, rows)])

    return _growth(
        settings, "rows", settings.scaled(5_000_000, least=100), at, MOST_GROWTH_WITH_ROWS
    )


def measure_files(settings: Settings) -> list[Row]:
    def at(count: int) -> Action:
        rows = count * ROWS_PER_FILE
        return _loop(settings, f"files-{count}", rows, [events.data_files(settings, rows, count)])

    return _growth(settings, "input files", settings.scaled(1000, least=2), at)


def measure_snapshots(settings: Settings) -> list[Row]:
    def at(count: int) -> Action:
        rows = count * ROWS_PER_FILE
        appends = [[file] for file in events.data_files(settings, rows, count)]
        return _loop(settings, f"snapshots-{count}", rows, appends)

    return _growth(settings, "input snapshots", settings.scaled(100, least=2), at)


def measure_models(settings: Settings) -> list[Row]:
    def steps(count: int) -> Steps:
        workload = many_models.tree(settings, count)
        project = Project(settings.binary, settings.scratch("scaling-models"), MEMORY_LIMIT)
        many_models.edit(workload, project)
        return {
            "first `run`": many_models.build(workload, project),
            "`status`": many_models.status(workload, project),
            "`promote`": project.reble("promote").cost,
            "quiet `run --refresh`": many_models.quiet_refresh(project),
        }

    return _growth(settings, "models", settings.scaled(300, least=3), lambda n: partial(steps, n))


def _growth(
    settings: Settings, unit: str, size: int, at: Callable[[int], Action], most: float = MOST_GROWTH
) -> list[Row]:
    """The target is held against the step that grows most."""
    small, large = take_turns(settings, ROUNDS, [at(size), at(10 * size)])
    few, many = f"{size:,} {unit}", f"{10 * size:,} {unit}"
    worst = max(large, key=lambda step: large[step].seconds / small[step].seconds)
    rows = [
        no_slower_than(f"{many}: {step}", cost, few, small[step], most if step == worst else None)
        for step, cost in large.items()
    ]
    return [*rows, under_memory(f"{many}: all steps", total(list(large.values())), MOST_BYTES)]


def _loop(settings: Settings, name: str, rows: int, appends: list[list[Path]]) -> Action:
    """Builds, publishes, edits, rebuilds and diffs a model over an input made by those appends."""

    def prepare(folder: Path) -> None:
        project = Project(settings.binary, folder).create()
        writer = TableWriter(project.warehouse / "events", events.SCHEMA)
        for files in appends:
            writer.append([parquet_file(file) for file in files])
        project.register("events", writer.write_metadata())

    start = Checkpoint(settings, f"scaling-{name}", prepare, f"{events.ROWS}{appends}")

    def steps() -> Steps:
        project = Project(settings.binary, start.restore(), MEMORY_LIMIT)
        project.write_model("keyed", diffs.KEY + diffs.BEFORE)
        first = project.reble("run")
        expect("rows written", [result["rows_written"] for result in first.data["results"]], [rows])
        promote = project.reble("promote")
        project.write_model("keyed", diffs.KEY + diffs.AFTER)
        return {
            "first `run`": first.cost,
            "`promote`": promote.cost,
            "`run` after an edit": project.reble("run").cost,
            "`diff`, 1% changed": diffs.diff("keyed", rows, project),
        }

    return steps
