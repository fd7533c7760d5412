"""Keeps each benchmark's latest rows, so that the table and the chart can cover several runs."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any

from bench.process import BenchmarkError, Cost, run
from bench.report import Bar, Row, table
from bench.settings import ROOT, Settings, installed, machine

PAGE = ROOT / "docs/reference/performance.md"
BEGIN = "<!-- The benchmark writes from here. -->\n"
END = "<!-- The benchmark writes up to here. -->\n"


@dataclass(frozen=True)
class Result:
    rows: list[Row]
    build: str
    machine: str
    day: str


def record(settings: Settings, name: str, rows: list[Row]) -> None:
    result = Result(rows, settings.build, machine(), date.today().isoformat())
    settings.figures.mkdir(parents=True, exist_ok=True)
    _file(settings, name).write_text(json.dumps(asdict(result), indent=1))


def forget(settings: Settings, name: str) -> None:
    _file(settings, name).unlink(missing_ok=True)


def recorded(settings: Settings, names: Iterable[str]) -> dict[str, Result]:
    results = {}
    for name in names:
        if (file := _file(settings, name)).exists():
            kept = json.loads(file.read_text())
            results[name] = Result(**{**kept, "rows": [_row(row) for row in kept["rows"]]})
    return results


def summary(settings: Settings, results: dict[str, Result], names: Iterable[str]) -> str:
    """The rows that have a target, where they were measured, and which of `names` were not."""
    rows = [row for result in results.values() for row in result.rows if row.target]
    machines = " and ".join(sorted({result.machine for result in results.values()}))
    days = " and ".join(sorted({result.day for result in results.values()}))
    notes = [f"Measured on {days}, on {machines}."]
    if (builds := len({result.build for result in results.values()})) > 1:
        notes.append(f"The rows come from {builds} builds of reble.")
    if any(row.other and row.other.reused for row in rows):
        notes.append("A time with † was saved from an earlier run, not taken in turn with ours.")
    if settings.scale != 1:
        notes.append(f"The scale was {settings.scale:g}; the targets are set for 1.")
    if missing := [f"`{name}`" for name in names if name not in results]:
        notes.append(f"Not measured: {', '.join(missing)}.")
    return "\n".join([table(rows), "", *notes])


def draw(settings: Settings, results: dict[str, Result], svg: Path) -> bool:
    """False if there is nothing to draw."""
    bars = [asdict(row.bar) for result in results.values() for row in result.rows if row.bar]
    if bars:
        file = settings.scratch("chart") / "bars.json"
        file.write_text(json.dumps(bars))
        script = Path(__file__).with_name("draw_chart.py")
        run([installed("tools") / "bin/python", script, svg, file], file.parent)
    return bool(bars)


def publish(settings: Settings, results: dict[str, Result], names: Iterable[str]) -> None:
    """Puts the summary and the chart into the page."""
    head, begin, rest = PAGE.read_text().partition(BEGIN)
    _, end, tail = rest.partition(END)
    if not (begin and end):
        raise BenchmarkError(f"{PAGE} lacks the lines\n{BEGIN}{END}")
    text = summary(settings, results, names)
    if draw(settings, results, svg := PAGE.with_suffix(".svg")):
        text += f"\n\n![Our speed as a multiple of each other tool's, with the targets]({svg.name})"
    PAGE.write_text(f"{head}{BEGIN}\n{text}\n\n{END}{tail}")


def _file(settings: Settings, name: str) -> Path:
    return settings.figures / f"{name}.json"


def _row(fields: dict[str, Any]) -> Row:
    kinds = {"cost": Cost, "other": Cost, "bar": Bar}
    nested = {name: kind(**fields[name]) for name, kind in kinds.items() if fields[name]}
    return Row(**{**fields, **nested})
