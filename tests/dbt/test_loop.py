"""Branches, diffs, promotes and the nightly refresh, on a dbt project."""

from dbt_project import NO_PYTHON, ORDERS, replace, with_dbt, write_dbt
from harness import Project

SCHEMA = """
models:
  - name: orders
    description: One row for each order
    config: {tags: [daily]}
    columns:
      - {name: id, data_tests: [unique]}
      - {name: amount, description: In cents, data_tests: [not_null]}
      - {name: gone, description: No longer there}
exposures:
  - {name: sales, type: dashboard, owner: {name: Finance}, depends_on: ["ref('total')"]}
  - {name: audit, type: analysis, owner: {name: Finance}, depends_on: ["ref('ids')"]}
"""
NEW_ROWS = f"""
select id, amount * 2 as amount from {ORDERS}
{{% if is_incremental() %}} where id > (select max(id) from {{{{ this }}}}) {{% endif %}}
"""
PIVOT = f"""
{{% set kinds = run_query("select distinct kind from " ~ ref('staged') ~ " order by 1") %}}
select 0 as zero {{% for row in (kinds.rows if execute else []) %}}
  , count(*) filter (kind = '{{{{ row[0] }}}}') as {{{{ row[0] }}}} {{% endfor %}}
from {{{{ ref('staged') }}}} -- {ORDERS}
"""


def files_of(project):
    return {file: file.read_bytes() for file in project.root.rglob("*") if file.is_file()}


def test_from_init_to_revert_no_file_of_the_project_changes(tmp_path):
    project = write_dbt(
        Project(tmp_path),
        orders="select id, {{ gross('amount') }} as amount from {{ ref('raw_orders') }}",
        total="select sum(amount)::int as total from {{ ref('orders') }}",
        ids="select id from {{ ref('orders') }}",
    )
    project.write("seeds/raw_orders.csv", "id,amount\n1,10\n2,20\n")
    project.write("macros/gross.sql", "{% macro gross(x) %} {{ x }} * 2 {% endmacro %}")
    project.write("models/schema.yml", SCHEMA)
    project.write(".gitignore", "target/\n")
    project.git("init", "--initial-branch", "main")
    project.commit()
    theirs = files_of(project)

    account = project.cli("init").stdout
    assert "3 models, 1 seed, 1 source, 2 tests, 2 exposures" in account
    assert "all of it runs" in account
    project.catalog_file = project.root / "reble-lake/catalog.db"
    assert project.reble("run", env={"HOME": "/nowhere"}).ran == {
        "raw_orders",
        "orders",
        "total",
        "ids",
    }
    assert project.git("status", "--short") == "?? reble.yml"
    assert not (project.root / "target").exists()
    now = files_of(project)
    assert all(now[file] == text for file, text in theirs.items() if ".git" not in file.parts)
    assert project.table("orders").schema().find_field("amount").doc == "In cents"

    project.git("switch", "--create", "more")
    replace(project, "macros/gross.sql", "* 2", "* 3")
    run = project.reble("run")
    assert run.data["scope"]["edited"] == ["orders"] and run.ran == {"orders", "total"}
    diff = project.reble("diff", env=NO_PYTHON)
    assert (diff.diffs["orders"]["key_columns"], diff.diffs["orders"]["changed"]) == (["id"], 2)
    assert [exposure["name"] for exposure in diff.data["exposures"]] == ["sales"]
    for form in ("text", "markdown", "html"):
        assert "sales (dashboard, owner: Finance)" in project.cli("diff", "--format", form).stdout
    assert project.rows("total") == [(60,)]

    project.reble("promote", env=NO_PYTHON)
    assert project.rows("total") == [(90,)]
    project.reble("revert", "--yes", env=NO_PYTHON)
    assert project.rows("total") == [(60,)]
    project.close()


def test_an_edit_reaches_exactly_the_users_of_a_macro_or_variable_with_a_warm_cache(project):
    reader = "select * from {{ ref('shared') }}"
    write_dbt(
        project,
        "vars: {rate: 1}",
        shared="{{ config(materialized='ephemeral') }} select {{ m() }} * {{ var('rate') }} as n",
        first=reader,
        second=reader,
        other="select '{{ env_var('SHOP_TOKEN') }}' as n",
    )
    project.write("macros/m.sql", "{% macro m() %} 1 {% endmacro %}")
    project.env["SHOP_TOKEN"] = "hunter22"
    project.publish()

    replace(project, "macros/m.sql", "1", "2")
    assert project.reble("run").ran == {"first", "second"}
    assert project.reble("diff", "shared").diffs["shared"]["samples"]["removed"] == [{"n": 1}]
    assert project.reble("run", "--vars", "{rate: 5}").ran == {"first", "second"}
    assert (
        "--vars {rate: 5}; put that under vars:" in project.reble("promote", env=NO_PYTHON).warning
    )
    assert project.rows("second") == project.query("from shared", "--var", "rate=5") == [(10,)]

    project.env["SHOP_TOKEN"] = "hunter23"
    run = project.reble("run", "--vars", "{rate: 5}")
    assert run.ran == {"other"} and "hunter2" not in str(run)
    assert not [f for f in project.warehouse.rglob("*.json") if "hunter2" in f.read_text()]
    project.forget()
    assert project.reble("status").data["data"]["un_run_changes"] == []


def test_a_macro_sees_the_branch_and_what_it_reads_is_an_input(project):
    hidden = "{% set t = api.Relation.create(schema='raw', identifier=run_query('select 1 as n')\
        .column_names[0] ~ 'ames' if execute else 'x') %} select * from {{ t }}"
    write_dbt(project, staged=f"select * from {ORDERS}", pivot=PIVOT, named=hidden)
    project.append("raw.names", name=["first"])
    project.publish()
    assert project.rows("pivot") == [(0, 2, 1)]
    nightly = ("run", "--refresh", "--change-set", "local")
    assert "empty scope" in project.reble(*nightly, env=NO_PYTHON).data["status"]

    # The answers are the same, so dbt has nothing new to say.
    project.append("raw.orders", id=[4], amount=[40], kind=["a"])
    project.append("raw.names", name=["second"])
    assert project.reble(*nightly, env=NO_PYTHON).ran == {"staged", "pivot", "named"}
    assert project.rows("pivot") == [(0, 3, 1)] and len(project.rows("named")) == 2

    project.edit("staged", "select *", "select * replace (kind || 'x' as kind)")
    project.edit("named", "select *", "select upper(name) as name")
    project.reble("run")
    assert project.reble("diff").diffs["pivot"]["schema_delta"]["added"] == ["ax", "bx"]
    project.append("raw.orders", id=[5], amount=[50], kind=["c"])
    project.append("raw.names", name=["third"])
    assert "raw.names" in project.reble("status", code=3).error
    project.reble("promote")
    assert [name for name, _ in project.columns("pivot")] == ["zero", "ax", "bx", "cx"]
    assert project.values("named") == ["FIRST", "SECOND", "THIRD"]


def test_the_clock_of_a_compile_is_no_edit_and_makes_a_refresh_build(project):
    write_dbt(
        project,
        stamped="select '{{ run_started_at }}' as at, '{{ invocation_id }}' as run",
        dated="select '{{ modules.datetime.datetime.now() }}' as at",
        plain="select 1 as invocation_id",
    )
    project.reble("run")
    project.forget()
    project.reble("promote")
    before = project.rows("stamped")

    assert project.reble("run", "--refresh", "--change-set", "local").ran == {"stamped", "dated"}
    assert project.rows("stamped") != before


def test_an_edit_keeps_the_past_until_a_full_refresh_is_promoted(project):
    incremental = "{{ config(materialized='incremental') }}"
    guarded = f"select id from {ORDERS} {{{{ 'where id > 2' if not should_full_refresh() }}}}"
    write_dbt(project, log=incremental + NEW_ROWS, guarded=incremental + guarded)
    project.publish()
    project.append("raw.orders", id=[4], amount=[40], kind=["a"])
    project.edit("log", "* 2", "* 100")

    project.reble("run")
    assert "the table keeps its past" in project.cli("diff").stdout
    project.reble("promote")
    assert project.rows("log") == [(1, 20), (2, 40), (3, 60), (4, 4000)]

    project.reble("run", "--full-refresh")
    assert "--discard" in project.reble("promote", code=4).error
    project.reble("promote", "--discard", "log,guarded")
    assert project.rows("log")[0] == (1, 1000) and project.values("guarded") == [1, 2, 3, 4]


def test_insert_overwrite_replaces_the_partitions_that_the_query_gives(project):
    config = "{{ config(materialized='incremental', incremental_strategy='insert_overwrite'%s) }}"
    query = f"select id, kind from {ORDERS} where id > {{{{ 3 if is_incremental() else 0 }}}}"
    write_dbt(
        project, by_kind=config % ", partition_by=['kind']" + query, whole=config % "" + query
    )
    project.publish()
    project.append("raw.orders", id=[4], amount=[40], kind=["a"])

    project.publish("--refresh")

    assert project.rows("by_kind") == [(2, "b"), (4, "a")]
    assert project.rows("whole") == [(4, "a")]
    assert [field.name for field in project.table("by_kind").spec().fields] == ["kind"]


def test_select_builds_only_what_it_picks_and_views_may_be_inline(project):
    write_dbt(
        project,
        staged=f"select * from {ORDERS}",
        orders="{{ config(materialized='table', tags='daily') }} from {{ ref('staged') }}",
        total="{{ config(materialized='table') }} select count(*) from {{ ref('orders') }}",
        seen=f"select id from {ORDERS}",
        looking="{{ config(materialized='table') }}"
        " select {{ adapter.get_columns_in_relation(ref('seen')) | length }} as n",
    )
    project.configure("dbt: {views: inline}")

    assert "+total" in project.reble("run", "--select", "total", code=1).error
    assert project.publish("--select", "source:raw+", "--exclude", "total", "seen+").ran == {
        "orders"
    }
    assert project.publish("-s", "@orders", "tag:daily", env=NO_PYTHON).ran == {"total"}
    assert not project.has_table("staged") and len(project.query("from staged")) == 3
    assert "matches nothing" in project.reble("run", "--select", "ordres", code=1).error
    assert "ordres matches nothing" in project.publish("--select", "ordres", "+looking").warning
    assert project.rows("looking") == [(1,)]


def test_no_promote_undoes_a_colleagues_edit_to_a_macro_or_a_config(project):
    late = "{% do run_query('select 1') %}\nselect 1 as a,\n2 as b,\n3 as c,\n{{ m() }} as m"
    keyed = "{{ config(materialized='incremental') }}\nselect 1 as a,\n* from " + ORDERS
    write_dbt(project, "models: {shop: {keyed: {+unique_key: id}}}", late=late, keyed=keyed)
    project.write("macros/m.sql", "{% macro m() %} 10 {% endmacro %}")
    project.model("gone", "select 1 as n")
    project.git_init()
    project.publish()
    other = with_dbt(project.clone("other"))
    replace(project, "macros/m.sql", "10", "20")
    replace(project, "dbt_project.yml", "key: id", "key: [id, kind]")
    assert "not committed" in project.publish(code=4).error
    (project.root / "models/gone.sql").unlink()
    project.commit()
    assert project.publish().data["retired"] == ["default.gone"]

    other.git("switch", "--create", "mine")
    for name in ("late", "keyed"):
        other.edit(name, "1 as a", "7 as a")
    other.commit()
    other.reble("run", "--exclude", "gone")
    refusal = other.reble("promote", code=4).error
    assert "keyed, late" in refusal and "would erase it" in refusal

    other.git("pull", "--no-rebase", "--no-edit", "origin", "main")
    other.reble("run")
    other.reble("promote")
    assert project.rows("late") == [(7, 2, 3, 20)]
