"""Which edits rebuild a model."""

import os

import pytest


def test_reformatting_or_moving_a_model_builds_and_commits_nothing(project):
    project.append("a", id=[1])
    project.append("b", id=[1], x=[5])
    plain = "select a.id, x from a left join b on a.id = b.id where x > 0\n"
    file = project.write("models/joined.sql", plain)
    project.model("child", "select * from joined")
    project.publish()
    before = project.fingerprint()
    spread = plain.replace(" from", "\n    from").replace(" where", "\n\twhere")

    for text in (
        spread,
        "-- Why this exists.\n" + plain.replace("where", "/* positive */ where"),
        plain.replace("left join", "LEFT JOIN"),
        plain.replace("on a.id = b.id where x", "on A.ID = B.Id where X"),
        spread.replace("\n", "\r\n"),
    ):
        project.write("models/joined.sql", text)
        assert project.reble("run").data["status"].startswith("empty scope"), text

    project.write("models/marts/joined.sql", plain)
    file.unlink()
    assert project.reble("run").data["status"].startswith("empty scope")
    assert project.fingerprint() == before


def test_the_case_of_a_literal_a_struct_key_or_an_alias_is_a_change(project):
    models = {
        "literal": ("select 'Gold' as v", "Gold"),
        "json_path": (
            """select j->>'Ab' as v from (select '{"Ab": 1, "ab": 2}'::json j)""",
            "'Ab'",
        ),
        "struct_key": ("select {'Ab': 1}::json as v", "Ab"),
        "alias": ("select 1 as Total", "Total"),
    }
    for name, (sql, _) in models.items():
        project.model(name, sql)
    project.publish()
    for name, (_, word) in models.items():
        project.edit(name, word, word.lower())

    assert project.publish().ran == set(models)
    assert project.values("literal") == ["gold"]
    assert project.values("json_path") == ["2"]
    assert project.values("struct_key") == ['{"ab":1}']
    assert project.columns("alias") == [("total", "int")]


@pytest.fixture
def visits(project):
    project.append("raw", id=[1, 2], day=[1, 1])
    project.model("visits", "select id, day from raw where id > 0", kind="incremental", key="id")
    project.model("child", "select id from visits")
    project.model("grandchild", "select count(*) as n from child")
    project.model("unrelated", "select id from raw")
    project.publish()
    return project


def test_a_new_incremental_key_rebuilds_the_model_and_its_descendants(visits):
    visits.edit("visits", "key: id", "key: id, day")

    run = visits.reble("run")

    assert run.data["scope"]["edited"] == ["visits"]
    assert run.data["scope"]["downstream"] == ["child", "grandchild"]


def test_an_edit_is_seen_though_size_and_time_of_the_file_are_the_same(visits):
    file = visits.root / "models/visits.sql"
    before = file.stat()
    visits.edit("visits", "> 0", "> 1")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert visits.reble("run").ran == {"visits", "child", "grandchild"}
    assert visits.values("grandchild", "local") == [1]


def test_undoing_an_edit_restores_the_rows_and_empties_the_diff(shop):
    shop.edit("orders", "> 10", "> 0")
    shop.reble("run")
    shop.edit("orders", "> 0", "> 10")

    shop.reble("run")

    assert shop.values("orders", "local") == [2, 3]
    assert shop.values("totals", "local") == [50]
    counts = {
        name: (diff["added"], diff["removed"], diff["changed"])
        for name, diff in shop.reble("diff").diffs.items()
    }
    assert counts == {"orders": (0, 0, 0), "totals": (0, 0, 0)}


def test_an_incremental_model_says_that_it_was_rebuilt_in_full(visits):
    visits.append("raw", id=[3], day=[2])

    run = visits.publish("--refresh", "--force")

    assert run.results["visits"]["kind"] == "incremental"
    assert run.results["visits"]["mode"] == "full"
    assert "visits is incremental, and was rebuilt in full" in run.warning
    assert visits.values("visits") == [1, 2, 3]


def test_a_volatile_model_gets_a_warning_unless_it_is_always_refreshed(project):
    project.model("dice", "select random() as roll")
    project.model("clock", "select now() as at", refresh="always")

    warning = project.publish().warning

    assert "dice uses random" in warning
    assert "clock" not in warning
    assert project.publish("--refresh").ran == {"clock"}


def test_a_setting_that_changes_results_is_an_edit_and_one_that_does_not_is_none(project):
    project.model("day", "select (timestamptz '2025-01-01 01:00:00+00')::date::varchar as day")
    project.publish()
    settings = "engines:\n  duckdb:\n    settings:\n      "

    assert project.configure(settings + "threads: 1\n").reble("run").ran == set()
    assert project.configure(settings + "TimeZone: America/New_York\n").reble("run").ran == {"day"}
    assert project.values("day", "local") == ["2024-12-31"]
