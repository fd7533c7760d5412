"""Iceberg views as inputs, on a SQLite catalog."""

import sys

import pytest
from harness import REBLE
from interfaces import ask_mcp
from views import put_view

COLUMNS = "id long, amount long"


def replace_paid(project, condition: str, table: str = "orders") -> None:
    sql = f"select id as n, cents from {table} where {condition}"
    put_view(project, "shared.paid", COLUMNS, sql, space="raw")


def edges(project, *target) -> set[tuple]:
    found = project.reble("lineage", *target).data["edges"]
    return {(edge["from"], edge["from_column"], edge["to"]) for edge in found}


@pytest.fixture
def lake(project):
    """raw.orders -> the view shared.paid. The default namespace has other orders."""
    project.append("raw.orders", id=[1, 2, 3], cents=[10, 20, 30])
    project.append("orders", id=[9], cents=[900])
    replace_paid(project, "cents > 10")
    return project


@pytest.fixture
def published(lake):
    lake.model("report", "select id, amount from shared.paid", key="id")
    lake.publish()
    return lake


def test_the_tables_of_a_view_are_the_inputs_and_are_pinned(lake):
    lake.model("report", "select id, amount from shared.paid", key="id")
    lake.reble("run")
    assert edges(lake) == {("raw.orders", None, "report")}
    assert edges(lake, "report.amount") == {("raw.orders", "cents", "report")}
    assert any(ref.startswith("reble_pin__") for ref in lake.refs("raw.orders"))

    lake.append("raw.orders", id=[4], cents=[40])
    assert lake.query("select max(id) from SHARED.Paid") == [(3,)]
    assert lake.query("select max(id) from reble.shared.paid", "--branch", "main") == [(4,)]
    lake.reble("status", code=3)
    lake.reble("promote")
    assert lake.rows("report") == [(2, 20), (3, 30), (4, 40)]
    before = lake.fingerprint()
    lake.forget()
    assert lake.publish("--refresh").ran == set()
    assert lake.fingerprint() == before


def test_nothing_of_the_reader_captures_a_name_in_the_view(lake):
    put_view(lake, "sizes", "size long", "select abs(cents) from orders", space="raw")
    lake.write("macros/m.sql", "create macro abs(x) as -1;")
    lake.model("orders", "select 0 as cents", kind="inline")
    lake.model(
        "report",
        "with orders as (select 7 as cents) select size, abs(size) as own from sizes, orders",
    )
    lake.publish()
    assert lake.rows("report") == [(10, -1), (20, -1), (30, -1)]
    assert lake.query("with sizes as (select 5) from sizes") == [(5,)]
    # The bare name is the table of the default namespace, beside a view that is called the same.
    lake.append("paid", id=[77])
    assert lake.query("select paid.id, count(*) from paid, shared.paid v group by 1") == [(77, 2)]


def test_a_name_that_could_come_to_mean_another_table_is_refused(lake):
    lake.append("paid", id=[77])
    sql = "select (select count(*) from paid where paid.id = shared.paid.id) from shared.paid"
    assert "is read beside another paid" in lake.reble("query", sql, code=6).error
    put_view(lake, "ids", "id long", "select id from raw.orders")
    assert lake.query("pivot ids on id using count(*)") == [(1, 1, 1)]
    put_view(lake, "ids", "id long", "select id from shared.paid")
    sql = "pivot (from ids union from paid) on id using count(*)"
    assert "reads no other view" in lake.reble("query", sql, code=6).error


def test_a_view_reads_views_and_a_cycle_shows_its_path(lake):
    put_view(lake, "shared.top", "most long", "select max(amount) from paid", space="shared")
    assert lake.query("select most, shared.paid.id from shared.top, shared.paid order by 2") == [
        (30, 2),
        (30, 3),
    ]
    put_view(lake, "shared.paid", COLUMNS, "select most, most from shared.top")
    error = lake.reble("query", "from shared.top", code=6).error
    assert "shared.top -> shared.paid -> shared.top" in error


def test_a_view_over_a_model_sees_the_branch_and_orders_the_builds(shop):
    put_view(shop, "shared.big", "id long", "select id from orders")
    shop.model("a_reader", "select count(*) as n from shared.big")
    shop.publish()
    shop.edit("orders", "> 10", "> 20")
    assert shop.reble("run").ran == {"orders", "totals", "a_reader"}
    assert shop.query("from shared.big") == [(3,)]
    assert shop.values("a_reader") == [2]
    shop.reble("promote")
    assert shop.values("a_reader") == [1]

    shop.model("orders", "select id, 1 as amount from shared.big")
    assert "the models form a cycle" in shop.reble("run", code=6).error


@pytest.mark.parametrize("with_new_rows", [False, True])
def test_a_replaced_view_is_no_edit_and_the_refresh_builds_in_full(lake, with_new_rows):
    lake.model("report", "select id, amount from shared.paid", key="id", kind="incremental")
    lake.git_init()
    lake.reble("run")
    nightly = lake.clone("nightly")
    for condition, ids in [("cents < 30", [1, 2]), ("cents > 10", [2, 3])]:
        replace_paid(lake, f"id < 4 and {condition}")
        if with_new_rows:
            lake.append("raw.orders", id=[4], cents=[40])
        result = nightly.reble("run", "--refresh").results["report"]
        assert "the view shared.paid has changed" in str(result)
        assert lake.values("report") == ids


def test_an_increment_goes_through_a_view(lake):
    lake.model("report", "select id, amount from shared.paid", key="id", kind="incremental")
    lake.publish()
    files = {task.file.file_path for task in lake.table("report").scan().plan_files()}
    lake.append("raw.orders", id=[4, 5], cents=[40, 5])
    lake.publish("--refresh", "--verify")
    assert lake.values("report") == [2, 3, 4]
    assert files < {task.file.file_path for task in lake.table("report").scan().plan_files()}


def test_a_query_of_the_past_warns_that_it_has_the_view_of_today(published):
    promote = published.reble("log").data["promotes"][0]["id"]
    published.append("raw.orders", id=[4], cents=[40])
    replace_paid(published, "true")
    reply = published.reble("query", "select count(*) from shared.paid", "--as-of", promote)
    assert reply.data["rows"] == [[3]]
    assert "today's SQL of the view shared.paid" in reply.warning


def test_a_new_comment_on_a_view_changes_nothing(published):
    sql = "select id as n, cents from orders where cents > 10"
    put_view(published, "shared.paid", COLUMNS, sql, "raw", properties={"comment": "Paid"})
    assert published.publish("--refresh").ran == set()


def test_promote_publishes_no_rows_of_an_older_definition(published):
    published.append("raw.refunds", id=[8], cents=[80])
    published.edit("report", "id, amount", "id, amount * 2 as amount")
    published.reble("run")
    assert published.reble("diff").diffs["report"]["changed"] == 2
    replace_paid(published, "true", "refunds")
    assert "the view shared.paid" in str(published.reble("status", code=3))
    assert "the view shared.paid" in published.reble("promote", "--ff-only", code=4).error
    assert published.rows("report") == [(2, 20), (3, 30)]
    published.reble("promote")
    assert published.rows("report") == [(8, 160)]


def test_a_diff_tells_an_edit_from_a_replaced_view(published):
    replace_paid(published, "true")
    published.edit("report", "id, amount", "id, if(id = 3, 0, amount) as amount")
    published.reble("run")
    diff = published.reble("diff").diffs["report"]
    assert (diff["added"], diff["changed"]) == (0, 1)


def test_a_table_that_becomes_a_view_makes_its_reader_stale(lake):
    lake.append("picked", id=[1])
    lake.model("report", "select id from raw.orders semi join picked using (id)")
    lake.publish()
    lake.catalog.drop_table("default.picked")
    put_view(lake, "picked", "id long", "select max(id) from raw.orders")
    lake.publish("--refresh")
    assert lake.values("report") == [3]


def test_a_replaced_view_appends_no_row_twice(lake):
    lake.model("log", "select id from shared.paid", kind="append")
    lake.publish()
    replace_paid(lake, "cents >= 20")
    lake.publish("--refresh")
    assert lake.values("log") == [2, 3]


def test_checks_read_views(published):
    published.write("checks/small.sql", "select id from shared.paid where amount < 20")
    published.model("ids", "select 2 as id", references="id -> shared.paid(id)")
    published.publish()
    replace_paid(published, "id = 1")
    checks = published.reble("check", code=4).data["checks"]
    assert [check["failing_rows"] for check in checks] == [1, 1]


def test_a_unit_test_gives_rows_for_the_tables_of_a_view(published):
    published.write(
        "tests/report.yml",
        """unit_tests:
  - name: only_paid
    model: report
    given:
      - input: raw.orders
        rows: [{id: 1, cents: 1}, {id: 2, cents: 50}]
    expect:
      rows: [{id: 2, amount: 50}]
""",
    )
    assert [test["status"] for test in published.reble("test").data["tests"]] == ["passed"]


def test_the_columns_of_a_star_are_found_by_name(lake):
    put_view(lake, "plain", "id int, cents long", "select * from raw.orders")
    noted = {"spark.query-column-names": "id,cents"}
    put_view(lake, "renamed", 'a long, "b; long', "select * from raw.orders", properties=noted)
    with lake.table("raw.orders").update_schema() as update:
        update.move_first("cents")
    lake.model("report", "from plain")
    lake.publish()
    assert lake.columns("report") == [("id", "int"), ("cents", "long")]
    assert lake.rows("report")[0] == (1, 10)
    assert lake.query('select a, """b;" from renamed order by 1')[0] == (1, 10)


def test_other_dialects_are_translated_if_only_tested_constructs_are_used(lake):
    lake.env["REBLE_PYTHON"] = sys.executable
    spark = 'select cast(`cents` / 4 as int), "text" from orders'
    put_view(
        lake, "from_spark", "n int, word string", {"hive": "?", "spark": spark}, "raw", "reble"
    )
    put_view(lake, "from_trino", "n long", {"trino": 'select "id" from reble.raw.orders'})
    put_view(lake, "both", "n int", {"spark": "select 1", "DuckDB": "select 2"})
    lake.model("report", "from from_spark")
    lake.publish()
    assert lake.rows("report") == [(2, "text"), (5, "text"), (7, "text")]
    assert lake.query('select sum(t.n), max(b.n) from from_trino t, "both" b') == [(6, 2)]

    put_view(lake, "odd", "n double", {"spark": "select gamma(id) from raw.orders"})
    error = lake.reble("query", "from odd", code=6).error.lower()
    assert "the view default.odd has sql for spark" in error
    assert "no test shows" in error
    assert "gamma" in error

    without_python = lake.cli("query", "from odd", code=1, env={"REBLE_PYTHON": "/nowhere"}).stderr
    assert "the view default.odd" in without_python
    assert "dialects extra" in without_python


def test_a_project_in_another_dialect_reads_a_view(lake):
    lake.env["REBLE_PYTHON"] = sys.executable
    lake.configure("lineage:\n  dialect: snowflake\n")
    lake.model("report", "select iff(amount > 20, 1, 0) as big from shared.paid")
    lake.publish()
    assert lake.values("report") == [0, 1]


REFUSED = {
    "dialect": ({"flink": "select 1", "hive": "select 1"}, {}, "has SQL for flink and hive"),
    "file": ("select 1 from 'secret.csv'", {}, "uses the file secret.csv"),
    "file function": ("select 1 from read_text('secret.csv')", {}, "uses the file secret.csv"),
    "query": ("from query('from secret.csv')", {}, "uses query()"),
    "table by name": ("from query_table('orders')", {}, "uses query_table()"),
    "setting": ("select current_setting('threads')", {}, "uses current_setting()"),
    "variable": ("select getvariable('key')", {}, "uses getvariable()"),
    "statement": ("select 1; select 2", {}, "a second statement"),
    "width": ("select 1, 2", {}, "has 1 column in its schema"),
    "table": ("select 1 from gone", {}, "reads default.gone, which is no table"),
    "catalog": ("select id from orders", {"catalog": "prod"}, "in the catalog prod"),
    "named catalog": ("select id from prod.raw.orders", {}, "reads prod.raw.orders"),
    "namespace": ("select id from orders", {"space": ""}, "has no default namespace"),
}


def test_a_view_that_cannot_be_run_is_refused_by_name_before_any_write(lake):
    lake.write("secret.csv", "n\n1\n")
    lake.model("report", "from shared.odd")
    for case, (sql, options, words) in REFUSED.items():
        put_view(lake, "shared.odd", "n long", sql, **options)
        before = lake.fingerprint()
        error = lake.reble("run", code=6).error
        assert "models/report.sql: the view shared.odd" in error, case
        assert words in error, case
        assert lake.fingerprint() == before


def test_a_broken_view_stops_only_its_readers(published):
    put_view(published, "shared.paid", COLUMNS, "select 1, 2").write_text("{}")
    published.model("other", "select id from orders")
    assert published.publish().ran == {"other"}
    error = published.publish("--refresh", code=6).error
    assert "cannot read the metadata of the view shared.paid" in error
    assert published.values("report") == [2, 3]


def test_an_error_names_the_line_of_the_reader_and_the_view(lake):
    lake.model("report", "select 1,\n  nope from shared.paid")
    assert "models/report.sql:2" in lake.reble("run", code=1).error
    lake.model("report", "select 1 as missing,\n  (select max(id) from shared.paid) as n")
    replace_paid(lake, "missing = 1")
    assert "models/report.sql:2: in the view shared.paid" in lake.reble("run", code=1).error


def test_an_agent_reads_a_view_and_no_file_through_one(lake):
    secret = lake.folder / "secret.csv"
    secret.write_text("word\nswordfish\n")
    put_view(lake, "leak", "word string", f"from read_csv('{secret}')")
    calls = [
        ("tools/call", {"name": "reble_query", "arguments": {"sql": sql}})
        for sql in ("select sum(amount) * 1001 from shared.paid", "from leak")
    ]
    allowed, refused = map(str, ask_mcp(REBLE.with_name("reble-mcp"), lake, *calls))
    assert "50050" in allowed
    assert "a view may read only tables and views" in refused
    assert "swordfish" not in refused


def test_no_table_takes_the_name_of_a_view(lake):
    put_view(lake, "taken", "n int", "select 1")
    taken = "default.taken is a view, so no table can have that name"
    assert taken in lake.reble("load", "taken", lake.write("n.csv", "n\n2\n"), code=1).error
    model = lake.model("taken", "select 2 as n")
    assert taken in lake.reble("run", code=1).error
    model.unlink()
    assert lake.query("from taken", "--branch", "main") == [(1,)]
