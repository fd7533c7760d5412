"""Targets, and the Markdown table of results."""

from collections.abc import Iterable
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
    cost: Cost | None
    ratio: str = ""
    target: str = ""
    met: bool | None = None
    against: str = ""
    other: Cost | None = None
    bar: Bar | None = None


def under_memory(what: str, cost: Cost, limit_bytes: int) -> Row:
    met = cost.peak_bytes is not None and cost.peak_bytes < limit_bytes
    return Row(what, cost, _size(cost.peak_bytes or 0), f"RSS under {_size(limit_bytes)}", met)


def faster_than(
    what: str, cost: Cost, against: str, other: Cost, factor: float | None = None
) -> Row:
    ratio = other.seconds / cost.seconds
    row = Row(what, cost, f"{_multiple(ratio)} as fast", against=against, other=other)
    return replace(row, target=f"at least {factor:g}x", met=ratio >= factor) if factor else row


def ahead_of(what: str, cost: Cost, rival: str, other: Cost, factor: float) -> Row:
    """Like `faster_than`, and drawn in the chart."""
    bar = Bar(what, rival, other.seconds / cost.seconds, factor)
    return replace(faster_than(what, cost, rival, other, factor), bar=bar)


def leaner_than(what: str, cost: Cost, against: str, other: Cost, factor: float) -> Row:
    assert cost.peak_bytes and other.peak_bytes
    ratio = other.peak_bytes / cost.peak_bytes
    measured = f"1/{ratio:.1f} of the memory"
    return Row(what, cost, measured, f"at most 1/{factor:g}", ratio >= factor, against, other)


def no_slower_than(
    what: str, cost: Cost, against: str, other: Cost, factor: float | None = None
) -> Row:
    ratio = cost.seconds / other.seconds
    row = Row(what, cost, f"{_multiple(ratio)} the time", against=against, other=other)
    return replace(row, target=f"at most {factor:g}x", met=ratio <= factor) if factor else row


def table(rows: Iterable[Row]) -> str:
    lines = [
        "| Work | reble | Against | Its figures | Measured | Target | Met |",
        "|---|--:|---|--:|---|---|---|",
    ]
    above = None
    for row in rows:
        cells = [
            *(["", ""] if (row.what, row.cost) == above else [row.what, _figures(row.cost)]),
            row.against,
            _figures(row.other),
            row.ratio,
            row.target,
            {True: "yes", False: "**no**", None: ""}[row.met],
        ]
        lines.append(f"| {' | '.join(cells)} |")
        above = (row.what, row.cost)
    return "\n".join(lines)


def _figures(cost: Cost | None) -> str:
    """Such as `1.20 s, 95 MB (3)`: the median time, the highest peak RSS, and the runs."""
    if cost is None:
        return ""
    peak = f", {_size(cost.peak_bytes)}" if cost.peak_bytes else ""
    return f"{_duration(cost.seconds)}{'†' if cost.reused else ''}{peak} ({cost.runs})"


def _multiple(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 10 else f"{ratio:.1f}x"


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def _size(size: int) -> str:
    return f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
