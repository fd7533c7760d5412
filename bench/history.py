"""A history table's first build, and its step after 1% of the source has changed."""

from collections.abc import Callable
from pathlib import Path

from bench import events
from bench.bare_duckdb import PARQUET, connect, literal
from bench.process import expect
from bench.project import Project
from bench.report import Row, no_slower_than, under_memory
from bench.settings import Settings
from bench.turns import Steps, take_turns

FILES = 50
MODEL = "-- kind: history\n-- key: id\nselect * from events\n"
# Each changes 1% of the rows, and rewrites the files that hold them.
CHANGES = {
    "recent": ("among the newest 2%", "id % 2 = 0 and id >= {rows} * 0.98"),
    "scattered": ("all over the table", "id % 100 = 0"),
}


def measure(settings: Settings) -> list[Row]:
    rows = settings.scaled(10_000_000, least=5000) // 5000 * 5000
    before = events.data_files(settings, rows, FILES)

    def action(name: str) -> Callable[[], Steps]:
        after = _changed(settings, name, CHANGES[name][1].format(rows=rows), before)
        return lambda: _build_and_step(settings, before, after, rows)

    figures = take_turns(settings, 3, [action(name) for name in CHANGES])
    results = []
    for (where, _), steps in zip(CHANGES.values(), figures, strict=True):
        work = f"A history of {rows:,} rows takes a change to 1% of them, {where}"
        results.append(no_slower_than(work, steps["step"], "Its first build", steps["first"], 0.2))
        results.append(under_memory(work, steps["step"], 1_000_000_000))
    return results


def _changed(settings: Settings, name: str, condition: str, files: list[Path]) -> dict[str, Path]:
    """The new content of each file that has such rows, by the old one's name."""

    def generate(folder: Path) -> None:
        with connect() as connection:
            for file in files:
                rows = f"from {literal(file)}"
                if connection.execute(f"{rows} where {condition} limit 1").fetchall():
                    amount = f"(amount + ({condition})::int)::decimal(12, 2) as amount"
                    target = literal(folder / f"new-{file.name}")
                    connection.execute(
                        f"copy (select * replace ({amount}) {rows}) to {target} ({PARQUET})"
                    )

    folder = settings.cached(f"history-{name}-{files[-1].stem}", condition, generate)
    return {file.name.removeprefix("new-"): file for file in sorted(folder.glob("*.parquet"))}


def _build_and_step(
    settings: Settings, before: list[Path], after: dict[str, Path], rows: int
) -> Steps:
    project = Project(settings.binary, settings.scratch("history")).create(memory_limit="700MB")
    project.append("events", before)
    project.write_model("versions", MODEL)
    first = project.reble("run", "--change-set", "main").cost
    first_changed = int(min(after).split("-")[1].split(".")[0])
    project.table("events").delete(f"id >= {rows * first_changed // FILES}")
    project.append("events", list(after.values()))
    step = project.refresh().cost

    versions = project.table("versions")
    expect(
        "versions", versions.scan(selected_fields=("id",)).to_arrow().num_rows, rows * 101 // 100
    )
    closed = versions.scan("valid_to is not null", selected_fields=("id",)).to_arrow()
    expect("closed versions", closed.num_rows, rows // 100)
    return {"first": first, "step": step}
