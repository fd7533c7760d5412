"""Skips, incremental models and `reble lineage`, with PyIceberg reading and writing beside them."""

import pyarrow as pa
import pytest


def paths(project, table):
    return {task.file.file_path for task in project.table(table).scan().plan_files()}


def modes(reply):
    return {name: result["mode"] or result["status"] for name, result in reply.results.items()}


@pytest.fixture
def sales(project):
    project.append("raw", id=[1, 2, 3], day=[1, 1, 2], amount=[10, 20, 30], note=["a", "b", "c"])
    project.model("sales", "select id, day, amount, note from raw", kind="incremental", key="id")
    project.model(
        "daily",
        "select day, sum(amount)::bigint as total from sales where note <> 'x' group by day",
        kind="incremental",
        key="day",
    )
    project.model("best", "select max(total) as total from daily")
    project.model("ids", "select id from sales")
    project.publish()
    return project


def test_a_refresh_follows_appends_and_deletes_and_keeps_other_files(sales):
    first = paths(sales, "sales")
    sales.append("raw", id=[4, 5], day=[1, 3], amount=[5, 7], note=["d", "e"])

    run = sales.publish("--refresh")

    assert modes(run) == {
        "sales": "incremental",
        "daily": "incremental",
        "best": "full",
        "ids": "full",
    }
    assert run.results["sales"]["rows_written"] == 2
    assert sales.rows("daily") == [(1, 35), (2, 30), (3, 7)]

    sales.table("raw").delete("id = 4")
    assert modes(sales.publish("--refresh"))["sales"] == "incremental"
    assert sales.values("ids") == [1, 2, 3, 5]
    assert sales.rows("daily") == [(1, 30), (2, 30), (3, 7)]
    assert first < paths(sales, "sales")


def test_a_partitioned_incremental_model_rewrites_one_partition(project):
    project.append("raw", day=[1, 2], amount=[10, 20])
    sql = "select day, sum(amount)::bigint as total from raw group by day"
    project.model("daily", sql, kind="incremental", key="day", partition_by="day")
    project.publish()
    before = paths(project, "daily")
    project.append("raw", day=[1], amount=[1])

    project.reble("run", "--refresh", "--change-set", "late")
    diff = project.reble("diff", "--change-set", "late").diffs["daily"]
    project.reble("promote", "--change-set", "late")

    assert (diff["changed"], diff["unchanged"]) == (1, 1)
    assert len(before & paths(project, "daily")) == 1
    assert project.rows("daily") == [(1, 11), (2, 20)]


def test_a_duplicate_key_fails_the_refresh_and_main_stays(sales):
    sales.append("raw", id=[2], day=[9], amount=[1], note=["again"])

    assert "duplicate key: more than one row has id = 2" in sales.publish("--refresh", code=1).error
    assert sales.values("ids") == [1, 2, 3]


def test_skipped_models_say_why_and_keep_their_files_through_promote(sales):
    kept = {table: paths(sales, table) for table in ("best", "ids")}
    sales.edit("sales", "amount, note", "amount, upper(note) as note")

    output = sales.cli("run").stdout
    assert "ids: skipped - the columns that it reads of sales have not changed" in output
    assert "best: skipped - up to date" in output
    assert sales.reble("diff").diffs["ids"]["rows_after"] == 3
    sales.reble("promote")

    assert {table: paths(sales, table) for table in kept} == kept
    assert sales.values("best") == [30]
    assert "nothing is stale" in sales.publish("--refresh").data["status"]


def test_a_diff_of_over_a_million_rows_in_order_is_exact(project):
    project.append("raw", pa.table({"id": range(1_100_000)}))
    project.model("big", "select id, id % 9 as n from raw where id % 1000 <> 1", key="id")
    project.publish()
    project.model(
        "big", "select id, if(id % 100 = 5, -1, id % 9) as n from raw where id % 500 <> 2", key="id"
    )
    project.reble("run")

    diff = project.reble("diff").diffs["big"]

    assert (diff["added"], diff["removed"], diff["changed"]) == (1100, 2200, 11_000)
    assert diff["rows_after"] == 1_097_800
    assert diff["samples"]["changed"][0] == {"id": 5, "n": -1}
    assert diff["warning"] is None


def test_lineage_follows_a_column_both_ways(sales):
    assert sales.cli("lineage", "sales.amount").stdout.splitlines() == [
        "raw.amount -> sales.amount",
        "sales.amount -> daily.total",
        "daily.total -> best.total",
        "if it changes, may rebuild: daily, best",
        "keep their files: ids",
    ]
    edges = sales.reble("lineage", "Sales.NOTE").data["edges"]
    assert edges[1] == {
        "from": "sales",
        "from_column": "note",
        "to": "daily",
        "to_column": None,
        "via": "filter",
    }
    assert "its columns are id" in sales.reble("lineage", "ids.nope", code=1).error
    assert "names no model" in sales.reble("lineage", "nope", code=1).error


def test_lineage_sees_through_stars_ctes_joins_and_unions(project):
    project.append("a", k=[1], x=[1])
    project.append("b", k=[1], y=[1])
    project.model(
        "m",
        "with j as (select * from a join b using (k)) "
        "select k, x + y as z from j union all select k, (select max(x) from a) from b order by 2",
    )

    def edges(column):
        found = project.reble("lineage", column).data["edges"]
        return {(e["from"], e["from_column"], e["to_column"], e["via"]) for e in found}

    assert edges("m.z") == {("a", "x", "z", "select"), ("b", "y", "z", "select")}
    assert edges("b.k") == {("b", "k", None, "join"), ("b", "k", "k", "select")}
    assert ("b", "y", None, "order") in edges("b.y")


def test_lineage_draws_the_graph(sales):
    assert sales.cli("lineage", "best").stdout.splitlines() == [
        "raw -> sales",
        "sales -> daily",
        "daily -> best",
    ]
    sales.model('say "hi"', "select * from ids")
    assert '["say #34;hi#34;"]' in sales.cli("lineage", "--format", "mermaid").stdout
    assert '[label="say \\"hi\\""]' in sales.cli("lineage", "--format", "dot").stdout
