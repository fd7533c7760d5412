"""Trino and reble on the same tables, in a REST catalog over MinIO. REBLE_TRINO=1 runs these."""

import os
import re
import sys
from decimal import Decimal

import pytest
from serving import ON_THE_BRANCH, Server, change_of_every_kind
from trino_node import TrinoError, running_trino

pytestmark = pytest.mark.skipif("REBLE_TRINO" not in os.environ, reason="REBLE_TRINO is not set")


def create_catalog(name: str, properties: dict[str, str], servers) -> str:
    storage = servers.storage()
    properties = properties | {
        "fs.s3.enabled": "true",
        "s3.endpoint": storage["s3.endpoint"],
        "s3.region": storage["s3.region"],
        "s3.path-style-access": "true",
        "s3.aws-access-key": storage["s3.access-key-id"],
        "s3.aws-secret-key": storage["s3.secret-access-key"],
    }
    listed = ", ".join(f"\"{key}\" = '{value}'" for key, value in properties.items())
    return f"create catalog {name} using iceberg with ({listed})"


@pytest.fixture(scope="module")
def trino_process(servers, tmp_path_factory):
    with running_trino(tmp_path_factory.mktemp("trino")) as run:
        uri = servers.catalogs()["rest"]["uri"]
        rest = {"iceberg.catalog.type": "rest", "iceberg.rest-catalog.uri": uri}
        run(create_catalog("lake", rest, servers))
        yield run


@pytest.fixture
def trino(trino_process, project):
    project.catalog.create_namespace("default")
    yield trino_process
    for view in project.catalog.list_views("default"):
        project.catalog.drop_view(view)


def delete_files(trino, table: str) -> list[str]:
    found = trino(f'select distinct file_format from "{table}$files" where content = 1')
    return [file_format for (file_format,) in found]


def test_trino_reads_main_until_a_promote_and_then_the_new_columns(trino, project):
    change_of_every_kind(project)
    assert trino("select * from orders order by id") == [(1, 100, 1), (2, 200, 0), (3, 300, 1)]
    assert trino("select * from totals") == []

    project.reble("promote")

    promoted = [*ON_THE_BRANCH["orders"][1], (4, "c400", 0, 1)]
    assert trino("select * from orders order by id") == promoted
    assert trino("select id from orders where odd = 1 and cents = 'c300'") == [(3,)]
    assert trino("select sum(amount), max(n) from raw, totals") == [(1000, 3)]

    project.reble("revert", "--yes")
    assert trino("select cents from orders where id = 2") == [(200,)]


# DuckDB's expression, and Trino's for the same value.
VALUES = [
    ("true", "true"),
    ("-7::int", "-7"),
    ("9007199254740993", "9007199254740993"),
    ("1.5::float", "real '1.5'"),
    ("0.1::double", "double '0.1'"),
    ("-12.34::decimal(9, 2)", "decimal '-12.34'"),
    ("1234567890123456789.5::decimal(38, 4)", "decimal '1234567890123456789.5'"),
    ("'é/ =%'", "'é/ =%'"),
    ("'\\x00\\xFF'::blob", "x'00ff'"),
    ("date '1969-12-31'", "date '1969-12-31'"),
    ("time '01:02:03.000004'", "time '01:02:03.000004'"),
    ("timestamp '2026-01-02 03:04:05.000006'", "timestamp '2026-01-02 03:04:05.000006'"),
    ("timestamptz '2026-01-02 03:04:05+02'", "timestamp '2026-01-02 01:04:05 UTC'"),
    ("uuid 'f79c3e09-677c-4bbd-a479-3f349cb785e7'", "uuid 'f79c3e09-677c-4bbd-a479-3f349cb785e7'"),
    ("[1, 2]", "array[1, 2]"),
    ("map {'a': 1}", "map(array['a'], array[1])"),
    ("{'x': 1, 'y': 'b'}", "row(1, 'b')"),
]


def test_trino_finds_a_value_of_each_type(trino, project):
    columns = ", ".join(f"{ours} as c{n}" for n, (ours, _) in enumerate(VALUES))
    project.model("typed", f"select {columns}")
    project.publish()

    # A filter also tries the bounds in the manifest and in the file.
    count = "select count(*) from typed where c{} = {}"
    found = {theirs: trino(count.format(n, theirs)) for n, (_, theirs) in enumerate(VALUES)}
    assert found == {theirs: [(1,)] for _, theirs in VALUES}


@pytest.mark.parametrize("version, deletes", [(2, "PARQUET"), (3, "PUFFIN")])
def test_trino_applies_the_deletes_of_an_increment(trino, project, version, deletes):
    trino("create table raw as select id, id * 7919 % 10007 n from unnest(sequence(1, 9000)) t(id)")
    project.set({"table-default.write.target-file-size-bytes": "400000"})
    project.model("wide", "select id, n, md5(id::text) as h from raw", incremental="always")
    project.publish()
    trino(f"alter table wide set properties format_version = {version}")

    for gone in (5, 6):
        trino(f"delete from raw where id = {gone}")
        project.publish("--refresh")

    assert delete_files(trino, "wide") == [deletes]
    assert trino("select id, n from wide order by id") == trino("select * from raw order by id")
    assert trino("select id from wide where id between 4 and 7 order by id") == [(4,), (7,)]


def test_trino_runs_unchanged_sql_against_a_served_branch(trino, project, servers):
    change_of_every_kind(project)

    with Server(project) as server:
        printed = dict(re.findall(r"\"(iceberg\.[\w.-]+)\" = '(.*?)'", server.printed))
        trino(create_catalog("branch", printed, servers))

        listed = trino("show tables from branch.default")
        assert {name for (name,) in listed} == set(ON_THE_BRANCH)
        for name, (columns, rows) in ON_THE_BRANCH.items():
            assert [row[0] for row in trino(f"describe branch.default.{name}")] == columns
            assert trino(f"select * from branch.default.{name} order by 1") == rows
        with pytest.raises(TrinoError):
            trino("drop table branch.default.other")

        project.edit("totals", "count(*)", "count(*) * 10")
        project.reble("run")
        assert trino("select n from branch.default.totals") == [(20,)]
    assert project.values("other") == [7, 8]


def merge_into_stock(trino, options: str) -> list[tuple]:
    """Makes the table `stock`, with deletes, and gives its rows."""
    trino(
        "create table stock (id bigint, shop varchar, price decimal(9, 2))"
        f" with (partitioning = array['shop'], {options})"
    )
    trino("insert into stock values (1, 'a', 1.50), (2, 'a', 2.50), (3, 'b', 3.50), (4, 'b', null)")
    trino(
        "merge into stock s using (values (2, 9.25), (3, null), (5, 5.00)) n(id, price)"
        " on s.id = n.id when matched and n.price is null then delete"
        " when matched then update set price = n.price"
        " when not matched then insert values (n.id, 'b', n.price)"
    )
    assert delete_files(trino, "stock")
    prices = {1: Decimal("1.5"), 2: Decimal("9.25"), 4: None, 5: Decimal(5)}
    return [(id, "a" if id < 3 else "b", price) for id, price in prices.items()]


@pytest.mark.parametrize("version", [2, 3])
def test_a_model_follows_trinos_merge_and_optimize(trino, project, version):
    rows = merge_into_stock(trino, f"format_version = {version}")
    project.model("copied", "from stock", key="id")
    project.publish()
    assert project.rows("copied") == rows

    trino("update stock set shop = 'c' where id = 1")
    trino("alter table stock execute optimize")
    assert trino('select operation from "stock$snapshots" order by committed_at')[-1] == (
        "replace",
    )
    project.publish("--refresh")

    assert project.rows("copied") == [(1, "c", Decimal("1.5")), *rows[1:]]


def test_trino_reads_and_writes_its_table_after_our_upkeep(trino, project):
    rows = merge_into_stock(trino, "format_version = 2")

    project.reble("maintain", "compact", "stock")

    assert delete_files(trino, "stock") == []
    trino("delete from stock where id = 5")
    assert trino("select * from stock order by id") == rows[:-1]


@pytest.mark.parametrize("file_format", ["ORC", "AVRO"])
def test_a_model_reads_trinos_orc_and_avro_with_deletes(trino, project, file_format):
    rows = merge_into_stock(trino, f"format = '{file_format}'")
    assert delete_files(trino, "stock") == [file_format]
    project.model("copied", "from stock")

    project.publish()

    assert project.rows("copied") == rows


def test_a_model_reads_a_view_that_trino_created(trino, project):
    project.append("raw", id=[1, 2, 3], amount=[10, 20, 30])
    trino("create view large as select id, amount * 2 as twice from raw where amount > 10")
    project.model("copied", "from large")
    project.env["REBLE_PYTHON"] = sys.executable
    project.set({"name": "lake"})

    project.reble("run")

    assert project.rows("copied", "local") == [(2, 40), (3, 60)]
    project.append("raw", id=[4], amount=[40])
    assert "raw" in str(project.reble("status", code=3).data["data"]["drifted"])
