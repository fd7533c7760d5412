"""What one step does to a table with memory, in plain Python. A row's first value is its key."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Span:
    """When a step was taken. On a branch, that is between its first run and its promote."""

    first_hour: datetime
    last_hour: datetime

    def holds(self, time: datetime) -> bool:
        return self.first_hour <= time.replace(tzinfo=None) < self.last_hour + timedelta(hours=1)


def history(kept: list[Row], given: list[Row], now: Span) -> list[Row]:
    """Each row ends with the spans in which it was opened and closed. Versions stay in order."""
    current, still_open = set(given), {row[:-2] for row in kept if row[-1] is None}
    old = [(*row[:-1], now) if row[-1] is None and row[:-2] not in current else row for row in kept]
    new = [(*row, now, None) for row in given if row not in still_open]
    return sorted(old + new, key=lambda row: row[0])


def replace_keys(kept: list[Row], given: list[Row]) -> list[Row]:
    keys = {row[0] for row in given}
    return [row for row in kept if row[0] not in keys] + given


def replace_days(kept: list[Row], given: list[Row], first: date, last: date) -> list[Row]:
    outside = [row for row in kept if not first <= row[0] <= last]
    return outside + [row for row in given if first <= row[0] <= last]


def history_differences(found: list[Row], expected: list[Row]) -> list[str]:
    """`found` has times where `expected` has spans."""
    if len(found) != len(expected):
        return [f"{len(found)} versions, not {len(expected)}"]

    def fits(time: datetime | None, span: Span | None) -> bool:
        return time is None if span is None else time is not None and span.holds(time)

    ordered = sorted(found, key=lambda row: (row[0], row[-2]))
    return [
        f"{row}, not {wanted}"
        for row, wanted in zip(ordered, expected, strict=True)
        if row[:-2] != wanted[:-2] or not all(map(fits, row[-2:], wanted[-2:]))
    ]
