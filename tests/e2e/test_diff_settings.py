"""Tolerances and ignored columns that last, and the last digits of floats."""

import pyarrow.parquet as pq
import pytest

ROWS = "from (values (1, {}::double, {}), (2, {}::double, 0)) t(id, x, seen)"


def change(project, before, after, **header):
    project.model("m", ROWS.format(*before), **header)
    project.publish()
    project.model("m", ROWS.format(*after), **header)
    project.reble("run")


@pytest.mark.parametrize("header", [{"key": "id"}, {}])
def test_last_digits_are_counted_apart_and_are_no_change(project, header):
    change(project, ("'2950.01'", 0, 1), ("'2950.0099999999998'", 0, 1), **header)

    diff = project.reble("diff", "--exit-code", "--export", "rows.parquet").diffs["m"]

    assert (diff["added"], diff["removed"], diff["changed"]) == (0, 0, 0)
    assert diff["last_digits"] == {
        "rows": 1,
        "columns": {"x": 1},
        "example": {"column": "x", "before": 2950.01, "after": 2950.0099999999998},
    }
    assert pq.read_table(project.root / "rows.parquet").num_rows == 0
    text = project.cli("diff").stdout
    assert "(1 unchanged)" in text and "last digits only, not counted: x in 1 row, such as" in text
    comment = project.cli("diff", "--format", "markdown").stdout
    assert "last digits only" in comment and "2950" not in comment
    assert "last digits only" in project.cli("diff", "--format", "html").stdout
    for exact in (["--exact"], ["--tolerance", "0"]):
        project.reble("diff", "--exit-code", *exact, code=3)
        project.reble("promote", "--expect", "no-changes", *exact, code=4)
    project.reble("promote", "--expect", "no-changes")


def test_the_nearest_tolerance_wins_and_ignored_columns_add_up(project):
    change(project, (1, 0, 1), (1.001, 5, 1.1), key="id")

    def seen(*flags):
        diff = project.reble("diff", *flags).diffs["m"]
        return diff["columns_changed"], diff["tolerance"], diff["ignored_columns"]

    project.configure("diff:\n  tolerance: 0.5\n  ignore_columns: [seen, elsewhere]\n")
    assert seen() == ({}, 0.5, ["seen"])
    text = project.cli("diff").stdout
    assert "floats within 0.5 count as equal" in text and "not compared: seen" in text
    assert "not compared: `seen`" in project.cli("diff", "--format", "markdown").stdout

    project.edit("m", "-- key: id", "-- key: id\n-- tolerance: 0.01")
    assert seen() == ({"x": 1}, 0.01, ["seen"])
    assert "out_of_date" not in project.reble("diff").data

    project.configure("diff:\n  models:\n    default.M: {tolerance: 1e-6, ignore_columns: seen}\n")
    assert seen() == ({"x": 2}, 1e-6, ["seen"])
    assert seen("--ignore-columns", "x") == ({}, 0, ["x", "seen"])
    assert seen("--exact") == ({"x": 2, "seen": 1}, 0, [])
    project.reble("promote", "--expect", "no-changes", "--tolerance", "0.5")


def test_an_ignored_column_that_the_model_lacks_is_named(project):
    change(project, (1, 0, 1), (1, 5, 1), ignore_columns="sene")
    assert "m lacks the ignored column sene" in project.reble("diff").warning


@pytest.mark.parametrize(
    "line", ["tolerance: 1%", "tolerance: -1", "tolerance: nan", "ignored_columns: x"]
)
def test_a_bad_header_entry_names_its_line(project, line):
    project.write("models/m.sql", f"-- key: x\n-- {line}\nselect 1 as x\n")
    assert "models/m.sql:2" in project.reble("run", code=6).error


@pytest.mark.parametrize(
    ("setting", "key"),
    [
        ("tolerance: small", "diff.tolerance"),
        ("ignore_columns: {m: x}", "diff.ignore_columns"),
        ("models: [m]", "diff.models"),
        ("models: {m: {tolerence: 1}}", "diff.models.m.tolerence"),
    ],
)
def test_a_bad_setting_names_its_line(project, setting, key):
    project.configure(f"diff:\n  {setting}\n")
    assert f"reble.yml:11: {key} " in project.reble("status", code=2).error
