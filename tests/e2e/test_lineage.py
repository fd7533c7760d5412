"""Which names in a query are models, which are inputs, and which are neither."""

import pytest


def test_a_cte_does_not_hide_a_qualified_table_of_the_same_name(project):
    project.append("eu.parcels", id=[1])
    project.append("us.parcels", id=[2])
    project.model("parcels", "select 99 as id")
    project.publish()
    project.model(
        "everywhere",
        "with parcels as (select id from eu.parcels), west as (select id from us.parcels)"
        " select id from parcels union all select id from west",
    )

    run = project.reble("run")

    assert run.data["scope"]["pinned_inputs"] == ["eu.parcels", "us.parcels"]
    for table in ("eu.parcels", "us.parcels"):
        assert "reble_pin__local__parcels" in project.refs(table)
    assert project.values("everywhere", "local") == [1, 2]
    project.edit("parcels", "99", "98")
    assert project.reble("run").ran == {"parcels"}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("with trips as (select * from trips where km > 0) select count(*) from trips", [1]),
        ("with a as (select id from trips), trips as (select 7 id) select id from a", [1, 2]),
        (
            "select id from (with trips as (select 7 id) select id from trips)"
            " union all select id from trips",
            [1, 2, 7],
        ),
    ],
    ids=["inside its own body", "before it is defined", "outside its subquery"],
)
def test_the_name_of_a_cte_means_the_table_where_the_cte_is_not_visible(project, sql, expected):
    project.append("trips", id=[1, 2], km=[5, 0])
    project.model("answer", sql)

    assert project.reble("run").data["scope"]["pinned_inputs"] == ["trips"]
    assert project.values("answer", "local") == expected


def test_a_cte_spelt_in_another_case_is_not_a_table(project):
    project.append("raw_fares", fare=[3])
    project.model("fares", "select 100 as fare")
    project.publish()
    project.model("answer", 'with Fares as (select fare from raw_fares) select fare from "FARES"')

    assert project.reble("run").data["scope"]["pinned_inputs"] == ["raw_fares"]
    assert project.values("answer", "local") == [3]


def test_a_recursive_cte_named_after_its_model_is_not_a_cycle(project):
    project.model(
        "hops",
        "with recursive hops(n) as (select 1 union all select n + 1 from hops where n < 3)"
        " select n from hops",
    )

    assert project.reble("run").data["scope"]["pinned_inputs"] == []
    assert project.values("hops", "local") == [1, 2, 3]


def test_two_models_whose_names_differ_only_in_case_are_refused(project):
    project.model("Fares", "select 1 as fare")
    project.model("fares", "select 2 as fare")

    error = project.reble("run", code=6).error

    assert "models/Fares.sql" in error
    assert "models/fares.sql" in error


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select o.id from orders o", [(2,), (3,)]),
        ("select orders.id from orders", [(2,), (3,)]),
        ("select id from ORDERS", [(2,), (3,)]),
        ('select id from "default".orders', [(2,), (3,)]),
        ("select id from orders tablesample reservoir(5 rows) repeatable (1)", [(2,), (3,)]),
        ("pivot orders on id using max(amount)", [(20, 30)]),
    ],
    ids=["alias", "qualified column", "upper case", "namespace", "tablesample", "pivot"],
)
def test_every_way_of_naming_a_model_is_an_edge(shop, sql, expected):
    shop.model("reader", sql)

    assert shop.reble("run").data["scope"]["pinned_inputs"] == ["orders"]
    assert "reble_pin__local__orders" in shop.refs("orders")
    assert shop.rows("reader", "local") == expected

    shop.edit("orders", "> 10", "> 0")
    assert "reader" in shop.reble("run").ran


def test_a_qualified_input_keeps_its_namespace(project):
    project.append("raw.events", id=[1])
    project.append("events", id=[2])
    project.model("answer", "select events.id from raw.events")

    assert project.reble("run").data["scope"]["pinned_inputs"] == ["raw.events"]
    assert project.values("answer", "local") == [1]
    assert set(project.refs("raw.events")) == {"main", "reble_pin__local__events"}
    assert set(project.refs("events")) == {"main"}


def test_a_table_named_in_query_table_is_an_input(project):
    project.append("raw", id=[1, 2])
    project.model("both", "from query_table('raw') union all from raw where id = 2")

    assert project.reble("run").data["scope"]["pinned_inputs"] == ["raw"]
    assert project.values("both", "local") == [1, 2, 2]
