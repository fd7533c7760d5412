"""The simulation's checks can fail."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pytest

from year import Fault, memory
from year.caches import cache_sizes
from year.growth import Figures, Trend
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


def test_a_rare_command_is_held_against_its_heaviest_early_run() -> None:
    assert not Trend("requests", early=[60, 60, 70, 60, 300], late=[150, 150, 60]).grows
    assert Trend("requests", early=[60, 60, 70, 60, 300], late=[400, 400, 60]).grows
    assert Trend("requests", early=[60.0] * 7 + [300], late=[150, 150, 60]).grows


def test_a_checkout_may_cache_one_metadata_file_for_each_table(tmp_path: Path) -> None:
    for name in ("cache/metadata/a", "cache/metadata/b", "runs/a"):
        (tmp_path / ".reble" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / ".reble" / name).write_text("x")

    assert cache_sizes([tmp_path], tables=2) == {"files but cached metadata": 1, "bytes": 3}
    with pytest.raises(Fault, match="2 metadata files for 1 tables"):
        cache_sizes([tmp_path], tables=1)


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
