"""The simulation's checks can fail."""

from collections.abc import Callable
from datetime import datetime

import pyarrow as pa

from year import memory
from year.growth import Figures
from year.oracle import Expected, differences


def growing(measure: str, value_on: Callable[[int], float], days: int = 365) -> bool:
    figures = Figures()
    for day in range(1, days + 1):
        figures.add(day, "refresh", {measure: value_on(day)})
    (trend,) = figures.trends(days)
    return trend.grows


def test_growth_with_the_days_is_seen() -> None:
    assert growing("requests", lambda day: 300 + day)
    assert growing("requests", lambda day: day + 200 * (day % 5 == 0))
    assert growing("CPU ms", lambda day: 100 + day)


def test_a_history_that_fills_up_and_a_heavy_day_are_no_growth() -> None:
    assert not growing("bytes", lambda day: min(day, 100))
    assert not growing("requests", lambda day: 5000 if day == 360 else 100 + day % 7)


def test_a_lost_row_a_doubled_row_and_another_column_are_seen() -> None:
    expected = Expected(pa.schema({"id": pa.int64()}), [(1,), (2,)])

    assert differences(pa.table({"id": [2, 1]}), expected, "table") == []
    assert differences(pa.table({"id": [1, 1]}), expected, "table") == ["lacks (2,)", "has (1,)"]
    assert differences(pa.table({"key": [1, 2]}), expected, "table")


def test_a_version_that_is_closed_at_the_wrong_time_or_never_is_seen() -> None:
    one, two, three = (datetime(2035, 1, day, 2) for day in (1, 2, 3))
    rows = memory.history([], [(1, "a")], memory.Span(one, one))
    rows = memory.history(rows, [(1, "b")], memory.Span(two, two))
    latest = (1, "b", two, None)

    assert memory.history_differences([latest, (1, "a", one, two)], rows) == []
    assert memory.history_differences([latest, (1, "a", one, three)], rows)
    assert memory.history_differences([latest, (1, "a", one, None)], rows)
    assert memory.history_differences([latest], rows)
