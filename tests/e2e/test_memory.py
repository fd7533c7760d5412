"""Tables with memory, through the program and read by PyIceberg."""

import signal
from datetime import UTC, datetime, timedelta

import pyarrow as pa

NIGHTLY = ("run", "--refresh", "--change-set", "local")


def deliver(project, **columns):
    if project.has_table("feed"):
        project.table("feed").overwrite(pa.table(columns))
    else:
        project.append("feed", **columns)


def test_a_history_goes_through_the_whole_loop(project):
    deliver(project, id=[1, 2], tier=["gold", "tin"])
    project.model("tiers", "from feed", kind="history", key="id", not_null="valid_from")
    project.model("current", "select id, tier from tiers where valid_to is null")
    project.publish()
    deliver(project, id=[1, 3], tier=["silver", "tin"])
    assert project.reble(*NIGHTLY).results["tiers"]["mode"] == "step"
    before = project.rows("tiers")
    assert [(id, tier, end is None) for id, tier, _, end in before] == [
        (1, "gold", False),
        (1, "silver", True),
        (2, "tin", False),
        (3, "tin", True),
    ]

    project.edit("tiers", "from feed", "select id, replace(tier, 'tin', 'iron') as tier from feed")
    project.reble("run")
    diff = project.reble("diff").diffs["tiers"]
    assert (diff["added"], diff["removed"], diff["changed"]) == (1, 0, 1)
    project.reble("promote")
    assert project.rows("current") == [(1, "silver"), (3, "iron")]

    project.reble("revert", "--yes")
    assert project.rows("tiers") == before


def test_pyiceberg_reads_the_delete_files_of_a_partitioned_table(project):
    ids = list(range(4000))
    deliver(project, id=ids, side=[id % 2 for id in ids], n=[hash(str(id)) for id in ids])
    project.model("latest", "from feed", kind="merge", key="id", partition_by="side")
    project.publish()
    with project.table("latest").transaction() as change:
        change.set_properties({"write.target-file-size-bytes": "60000"})

    for n in (-1, -2):
        deliver(project, id=[6, 7, 4000], side=[0, 0, 0], n=[n] * 3)
        project.reble(*NIGHTLY)

    summary = project.table("latest").current_snapshot().summary
    assert summary["total-position-deletes"] == "2"
    rows = project.rows("latest")
    assert [row[0] for row in rows] == [*ids, 4000]
    assert rows[6:8] == [(6, 0, -2), (7, 0, -2)]
    project.reble("maintain", "compact", "latest")
    assert project.rows("latest") == rows


def test_starting_over_says_how_many_rows_go_and_its_hint_works(project):
    project.model("log", "from feed", kind="append")
    for id in (1, 2, 3):
        deliver(project, id=[id])
        project.publish("--refresh")

    project.reble("run", "--full-refresh", "log")
    refused = project.reble("promote", code=4)
    assert "discard 3 rows of log" in refused.error
    assert project.values("log") == [1, 2, 3]

    promoted = project.reble("promote", "--discard", "log")
    assert promoted.data["discarded"] == [{"table": "default.log", "rows": 3}]
    assert project.values("log") == [3]


def test_a_backfill_that_is_killed_goes_on_where_it_was(project):
    today = datetime.now(UTC).date()
    days = [today - timedelta(days=n) for n in range(40, 0, -1)]
    project.append("events", day=days)
    within = "from events where day >= getvariable('start') and day < getvariable('end')"
    project.model("daily", within, kind="by_time", time="day(day)", start=str(days[0]), batch="1")

    run = project.start("run", "--change-set", "main", "--events")
    assert any("model.progress" in line for line in run.stdout)
    run.send_signal(signal.SIGKILL)
    run.communicate()
    assert project.values("daily") == []

    result = project.publish().results["daily"]
    assert "went on from an earlier backfill" in result["reason"]
    assert result["rows_written"] < len(days)
    assert project.values("daily") == days


def test_a_mistake_is_refused_before_any_write(project):
    deliver(project, id=[1])
    before = project.fingerprint()
    for header, message in [
        ({"kind": "history", "key": "nope"}, "key names nope"),
        ({"kind": "by_time", "time": "day(id)", "start": "2026-01-01"}, "which is long"),
        ({"kind": "append", "engine": "spark"}, "cannot be built on Spark"),
    ]:
        project.model("m", "from feed", **header)
        error = project.reble("run", code=6).error
        assert "models/m.sql" in error and message in error
    assert "reaches none" in project.reble("run", "--restate", "2026", code=2).error
    assert "--models" in project.publish("--restate", "2026", code=2).error
    assert "not a date" in project.reble("run", "--restate", "1/2/26..1/3/26", code=2).error
    assert project.fingerprint() == before
