"""Where hosted catalogs, Polaris and Lakekeeper differ from Apache's server. All are mocks."""

import pytest
from dialects import (
    LikeBigLake,
    LikeLakekeeper,
    like_horizon,
    like_open_catalog,
    like_polaris_without_sts,
    like_s3_tables,
)
from harness import sorted_rows
from migrating import python_revision, sql_revision
from mocks import commits_to, rest_error, without_refs
from proxy import Fault, json_response

TABLE_BUCKET = "arn:aws:s3tables:eu-west-1:000000000000:bucket/lake"
REGIONS = "id,region\n1,eu\n2,us\n"


@pytest.fixture
def s3_tables(project, catalog_proxy):
    catalog_proxy.layers = [like_s3_tables]
    project.set({"warehouse": TABLE_BUCKET})
    return project


def assert_holds_only_its_own_definition(project, name: str) -> None:
    table = project.table(name)
    assert (len(table.schemas()), len(table.specs())) == (1, 1)
    assert "reble.placeholder" not in table.properties
    assert sorted_rows(table.scan("region = 'us'").to_arrow()) == [(2, "us")]


@pytest.mark.parametrize("server", ["lakekeeper", "s3-tables"])
def test_a_server_that_keeps_the_start_of_a_table_gets_its_real_definition(
    project, catalog_proxy, server
):
    catalog_proxy.layers = [LikeLakekeeper() if server == "lakekeeper" else like_s3_tables]
    project.set({"warehouse": TABLE_BUCKET if server == "s3-tables" else None})
    project.walk_the_loop()

    project.reble("load", "parted", project.write("a.csv", REGIONS), "--partition-by", "region")

    assert_holds_only_its_own_definition(project, "parted")
    assert project.query("select id from parted where region = 'eu'") == [(1,)]


@pytest.mark.parametrize("server", ["lakekeeper", "s3-tables"])
def test_a_revision_commits_a_new_table_under_the_name_that_it_was_started_by(
    project, catalog_proxy, server
):
    project.append("t", id=[1])
    catalog_proxy.layers = [LikeLakekeeper() if server == "lakekeeper" else like_s3_tables]
    project.set({"warehouse": TABLE_BUCKET if server == "s3-tables" else None})
    for number in (1, 2):
        swap = f"""
            create table next (id bigint);
            insert into next select id + 1 from t;
            alter table t rename to old_{number};
            alter table next rename to t;"""
        sql_revision(project, f"000{number}_swap", swap)
    sql_revision(project, "0003_anew", "alter table t rename to old_3; create table t (id bigint);")
    python_revision(
        project, "0004_renamed", 'ctx.sql("create table a (id int); alter table a rename to b")'
    )

    project.reble("schema", "migrate")

    catalog_proxy.layers = []
    tables = ["old_1", "old_2", "old_3", "t", "b"]
    assert [project.values(table) for table in tables] == [[1], [2], [3], [], []]
    assert len({project.table(table).location() for table in tables}) == len(tables)


def test_a_table_that_a_failed_load_started_does_not_shape_the_next(s3_tables, catalog_proxy):
    catalog_proxy.layers.insert(0, Fault(commits_to("raw"), rest_error(422, "Unprocessable")))
    s3_tables.reble("load", "raw", s3_tables.write("a.csv", "other\nx\n"), code=1)

    s3_tables.reble("load", "raw", s3_tables.write("b.csv", REGIONS), "--partition-by", "region")

    assert_holds_only_its_own_definition(s3_tables, "raw")


def test_s3_tables_purges_a_draft_and_other_rows_only_when_told_to(s3_tables):
    s3_tables.append("scrap", id=[7])
    s3_tables.model("draft", "select id from scrap")
    s3_tables.reble("run")
    assert s3_tables.reble("gc", "--before", 0).data["dropped_tables"] == ["default.draft"]
    assert set(s3_tables.fingerprint()) == {"scrap", "reble__reble_state"}
    (s3_tables.root / "models/draft.sql").unlink()
    s3_tables.write("migrations/0001_drop.sql", "-- upgrade\ndrop table scrap;\n")

    assert "s3tables.purge-on-drop" in s3_tables.reble("schema", "migrate", code=1).error
    assert s3_tables.values("scrap") == [7]

    s3_tables.set({"s3tables.purge-on-drop": "true"})
    s3_tables.reble("schema", "migrate")
    assert not s3_tables.has_table("scrap")
    assert s3_tables.has_table("reble__iceberg_ops.migration_history")


def test_a_catalog_that_cannot_vend_credentials_is_asked_without(project, catalog_proxy):
    catalog_proxy.layers = [like_polaris_without_sts]

    project.walk_the_loop()

    assert {"x-iceberg-access-delegation" in r.headers for r in catalog_proxy.requests} == {
        True,
        False,
    }


@pytest.mark.parametrize("table", ["Orders", "sales.eu.orders"])
def test_a_name_that_s3_tables_refuses_is_shown_with_its_reason(s3_tables, table):
    refused = s3_tables.reble("load", table, s3_tables.write("a.csv", REGIONS), code=None)

    assert table.removesuffix(".orders") in refused.error and "HTTP 400" in refused.error


def test_lakekeeper_keeps_the_files_of_a_table_that_a_rollback_needs(project, catalog_proxy):
    project.append("scrap", id=[7])
    catalog_proxy.layers = [LikeLakekeeper()]
    sql_revision(project, "0001_drop", "drop table scrap;")

    project.reble("schema", "migrate")
    project.reble("schema", "rollback", "--target", 0)

    assert project.values("scrap") == [7]


def test_a_property_that_lakekeeper_refuses_is_named(project, catalog_proxy):
    project.append("t", id=[1])
    catalog_proxy.layers = [LikeLakekeeper()]
    sql_revision(project, "0001_move", "alter table t set tblproperties ('write.data.path' = 'x');")

    assert "write.data.path is not supported" in project.reble("schema", "migrate", code=1).error
    assert "write.data.path" not in project.table("t").properties
    assert (
        sum(b"write.data.path" in r.body for r in catalog_proxy.requests if commits_to("t")(r)) == 1
    )


@pytest.fixture
def biglake(project, catalog_proxy):
    catalog_proxy.layers = [LikeBigLake()]
    billing = {"header.x-goog-user-project": LikeBigLake.PROJECT}
    project.set({"warehouse": LikeBigLake.WAREHOUSE, **billing})
    return project


def test_biglake_needs_a_project_to_bill(biglake):
    biglake.walk_the_loop()

    biglake.set({"header.x-goog-user-project": None})
    assert "x-goog-user-project" in biglake.reble("status", code=2).error


def test_biglake_renames_nothing_and_drops_only_without_a_fence(biglake):
    biglake.append("raw_orders", id=[1, 2, 3])
    biglake.model("draft", "select id from raw_orders")
    biglake.reble("run")

    refused = biglake.cli("gc", "--before", 0, code=None)
    assert "rest.fence-drops" in refused.stderr and biglake.has_table("draft")
    biglake.set({"rest.fence-drops": "false"})
    biglake.reble("gc", "--before", 0)
    assert not biglake.has_table("draft")

    (biglake.root / "models/draft.sql").unlink()
    sql_revision(biglake, "0001_rename", "alter table raw_orders rename to raw;")
    assert "rename" in biglake.reble("schema", "migrate", code=1).error
    assert biglake.values("raw_orders") == [1, 2, 3]


def test_snowflakes_open_catalog_takes_the_loop(project, catalog_proxy):
    catalog_proxy.layers = like_open_catalog("sales")
    login = {"credential": "reble:hush-a+b&c", "scope": "PRINCIPAL_ROLE:ALL"}
    project.set({"warehouse": "sales", **login})

    project.walk_the_loop()


def test_snowflakes_horizon_is_read_even_if_it_takes_no_branch(project, catalog_proxy):
    project.append("PUBLIC.ORDERS", ID=[1, 2])
    catalog_proxy.layers = [*like_horizon("SALES", "ANALYST", "hush-pat"), without_refs]
    project.namespace = "PUBLIC"
    project.set({"warehouse": "SALES", "credential": "hush-pat", "scope": "session:role:ANALYST"})
    project.model("kept", "select id from orders")
    before = project.fingerprint()["ORDERS"]

    assert project.query("select sum(id)::int from orders") == [(3,)]
    assert "branch" in project.reble("run", code=2).error

    assert project.fingerprint()["ORDERS"] == before and not project.has_table("PUBLIC.kept")


def test_a_drop_needs_consent_where_no_table_can_be_registered(project, catalog_proxy):
    def without_register(request, forward):
        response = forward(request)
        if request.path != "/v1/config":
            return response
        routes = [route for route in response.json["endpoints"] if "/register" not in route]
        return json_response(response.json | {"endpoints": routes})

    project.append("scrap", id=[7])
    catalog_proxy.layers = [without_register]
    sql_revision(project, "0001_drop", "drop table scrap;")

    assert "rest.final-drops" in project.reble("schema", "migrate", code=1).error
    assert project.values("scrap") == [7]
    project.set({"rest.final-drops": "true"})
    project.reble("schema", "migrate")
    assert not project.has_table("scrap")
