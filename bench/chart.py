"""Keeps each benchmark's latest ratios, so that the chart can cover several runs."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from bench.process import run
from bench.report import Row
from bench.settings import Settings, installed


def record(settings: Settings, name: str, rows: list[Row]) -> None:
    file = _file(settings, name)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps([asdict(row.bar) for row in rows if row.bar]))


def draw(settings: Settings, names: Iterable[str], svg: Path) -> None:
    """Draws what has been recorded at this scale."""
    files = [file for name in names if (file := _file(settings, name)).exists()]
    script = Path(__file__).with_name("draw_chart.py")
    run([installed("tools") / "bin/python", script, svg, *files], settings.folder)


def _file(settings: Settings, name: str) -> Path:
    return settings.folder / f"ratios-{settings.scale:g}" / f"{name}.json"
