"""Skips and increments of models that Spark builds."""

import pytest
from on_spark import use_spark

MODELS = {
    "joined": "select o.id, o.amount * 2 as twice, s.city from orders o join shops s using (shop)",
    "optional": "select o.id, s.city from orders o left join shops s on s.shop = o.shop",
    "grouped": "select shop, sum(amount) as total, avg(amount) as mean from orders group by shop",
    "ranked": "select id, shop from orders qualify row_number() over "
    "(partition by shop order by amount desc, id) = 1",
    "total": "select count(*) as n, sum(amount) as total from orders",
    "unsold": "select shop from shops except select shop from orders",
}


@pytest.fixture
def project(project, spark_connect):
    project.append("orders", id=[1, 2, 3, 4], shop=[1, 1, 2, None], amount=[5, 6, 7, 8])
    project.append("shops", shop=[1, 2, 3], city=["oslo", "rome", "bern"])
    return use_spark(project, spark_connect[0])


def test_derived_sql_gives_the_rows_that_duckdb_gives(project):
    for name, sql in MODELS.items():
        project.model(name, sql, engine="spark", incremental="always")
    project.model(
        "ranks", "select id, rank() over (order by amount) as r from orders", engine="spark"
    )
    project.publish()
    project.append("orders", id=[5, 6], shop=[3, None], amount=[9, 1])
    project.table("orders").delete("id = 2")
    project.append("shops", shop=[4], city=["riga"])

    results = project.publish("--refresh", "--incremental", "always", "--verify").results

    assert "a window has no key" in results.pop("ranks")["why_full"]
    for name, sql in MODELS.items():
        assert (results[name]["mode"], results[name]["engine"]) == ("incremental", "spark"), name
        assert sorted(project.rows(name), key=str) == sorted(project.query(sql), key=str), name
    assert not [*project.warehouse.rglob("scratch-*")]


def test_a_model_is_skipped_if_the_columns_that_it_reads_are_the_same(project):
    project.model("staged", "select id, amount from orders")
    project.model("ids", "select id from staged", engine="spark")
    project.publish()
    project.edit("staged", "amount from", "amount + 1 as amount from")
    assert project.reble("run").results["ids"]["status"] == "skipped"
