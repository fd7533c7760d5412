"""Targets, and the Markdown table of results."""

import os
from dataclasses import dataclass, replace

from bench.process import Cost

SAME = 1.25  # The ratio of times that still counts as the same cost.


@dataclass(frozen=True)
class Bar:
    """A row's place in the chart: we are `ratio` times as fast as `rival`."""

    work: str
    rival: str
    ratio: float
    target: float


@dataclass(frozen=True)
class Row:
    what: str
    cost: Cost | None  # None where a tool cannot do the work.
    ratio: str = ""
    target: str = ""
    met: bool | None = None
    bar: Bar | None = None


def under_memory(what: str, cost: Cost, limit_bytes: int) -> Row:
    met = cost.peak_bytes is not None and cost.peak_bytes < limit_bytes
    return Row(what, cost, "", f"RSS under {_size(limit_bytes)}", met)


def faster_than(what: str, cost: Cost, other: Cost, factor: float | None = None) -> Row:
    ratio = other.seconds / cost.seconds
    if factor is None:
        return Row(what, cost, f"{ratio:.1f}x as fast")
    return Row(what, cost, f"{ratio:.1f}x as fast", f"at least {factor:g}x", ratio >= factor)


def ahead_of(rival: str, work: str, cost: Cost, other: Cost, factor: float) -> Row:
    """Like `faster_than`, and drawn in the chart."""
    bar = Bar(work, rival, other.seconds / cost.seconds, factor)
    return replace(faster_than(f"{work}: against {rival}", cost, other, factor), bar=bar)


def leaner_than(what: str, cost: Cost, other: Cost, factor: float) -> Row:
    assert cost.peak_bytes and other.peak_bytes
    ratio = other.peak_bytes / cost.peak_bytes
    return Row(what, cost, f"1/{ratio:.1f} of the memory", f"at most 1/{factor:g}", ratio >= factor)


def no_slower_than(what: str, cost: Cost, other: Cost, factor: float) -> Row:
    ratio = cost.seconds / other.seconds
    return Row(what, cost, f"{ratio:.2f}x the time", f"at most {factor:g}x", ratio <= factor)


def markdown(results: dict[str, list[Row]], scale: float) -> str:
    lines = [
        "| Benchmark | Measured | Median | Peak RSS | Ratio | Target | Met |",
        "|---|---|--:|--:|---|---|---|",
    ]
    for name, rows in results.items():
        for row in rows:
            cells = [
                name,
                row.what,
                _duration(row.cost.seconds) if row.cost else "",
                _size(row.cost.peak_bytes) if row.cost and row.cost.peak_bytes else "",
                row.ratio,
                row.target,
                {True: "yes", False: "**no**", None: ""}[row.met],
            ]
            lines.append(f"| {' | '.join(cells)} |")
    note = f"Measured on {len(os.sched_getaffinity(0))} cores."
    if scale != 1:
        note += f" The scale was {scale:g}; the targets are set for 1."
    return "\n".join([*lines, "", note])


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def _size(size: int) -> str:
    return f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
