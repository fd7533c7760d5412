"""SQL that was written for DuckDB 1.5 keeps its meaning, and what 2.0 adds is stored."""

import pytest

# The values are those that DuckDB 1.5.1 gives.
KEPT = {
    "list_transform([1], x -> x + 1)": [2],
    "1 // 0": None,
    "1 % 0": None,
    "'ab' ~ 'a'": False,
    "'ab' !~ 'a'": True,
    "(select count(*) from glob(nothing_here))": 0,
    "(select avg(id * 0.028) filter (id = 2) from raw)": 0.056,
}


@pytest.mark.parametrize("sql", KEPT)
def test_the_meaning_is_kept_as_written_and_as_printed(project, sql):
    project.append("raw", id=[1, 2])
    project.write("macros/same.sql", "create macro same(x) as x;")

    assert project.query(f"select {sql} from raw limit 1") == [(KEPT[sql],)]
    assert project.query(f"select same(({sql})) from raw limit 1") == [(KEPT[sql],)]


def test_an_unpivot_may_name_its_columns_by_a_pattern(project):
    project.append("raw", id=[1], a=[10], b=[20])
    project.model("long", "unpivot raw on columns(* exclude id)")
    project.publish()
    project.append("raw", id=[2], a=[30], b=[40])

    project.publish("--refresh", "--incremental", "always")

    assert project.rows("long") == [(1, "a", 10), (1, "b", 20), (2, "a", 30), (2, "b", 40)]


def test_an_instant_keeps_its_nanoseconds(project):
    project.model("ticks", "select timestamptz_ns '2026-01-01 01:00:00.123456789+01' as tick")
    project.model("copied", "from ticks where tick > timestamptz_ns '2026-01-01 00:00:00.1234567Z'")

    project.publish()

    assert str(project.table("copied").schema().fields[0].field_type) == "timestamptz_ns"
    assert project.arrow("copied")["tick"].cast("int64").to_pylist() == [1767225600123456789]
    assert project.query("from copied") == [("2026-01-01T00:00:00.123456789+00:00",)]
