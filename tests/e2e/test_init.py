"""Starting a project."""

import sqlite3
from contextlib import closing

from pyiceberg.catalog.sql import SqlCatalog


def test_a_bare_init_makes_a_local_catalog_that_pyiceberg_opens(bare):
    bare.write(".gitignore", "notes.txt")

    data = bare.reble("init", "--namespace", "sales").data

    assert data["config"] == str(bare.root / "reble.yml")
    assert "git_sync: false" in (bare.root / "reble.yml").read_text()
    ignored = (bare.root / ".gitignore").read_text().split()
    assert ignored == ["notes.txt", ".reble/", "catalog.db", "warehouse/"]
    bare.model("one", "select 1 as id")
    bare.publish()
    catalog = SqlCatalog("reble", uri=f"sqlite:///{bare.root}/catalog.db")
    assert catalog.load_table("sales.one").scan().to_arrow().to_pylist() == [{"id": 1}]


def test_init_inside_git_takes_change_sets_from_git(bare):
    bare.git("init", "--initial-branch", "work")

    bare.reble("init")

    assert bare.reble("status")["branch"]["changeset"] == "work"


def test_init_writes_over_a_config_only_when_told_to(bare):
    config = bare.write("reble.yml", "mine: true\n")

    assert "--yes" in bare.reble("init", code=2).error
    assert config.read_text() == "mine: true\n"

    bare.reble("init", "--yes")
    assert "warehouse:" in config.read_text()


def test_the_example_goes_through_the_whole_loop(bare):
    bare.reble("init", "--example")
    assert bare.reble("run").ran == {"orders", "daily_revenue", "region_revenue"}
    bare.reble("promote")

    bare.edit("orders", "status <> 'cancelled'", "status = 'paid'")
    bare.reble("run")
    assert bare.reble("diff").diffs["orders"]["removed"] == 27
    bare.reble("load", "raw_orders", "data/new_orders.csv")
    bare.reble("status", code=3)
    bare.reble("promote")

    paid = sum(1 for order in range(1, 221) if order % 7 and order % 23)
    assert bare.query("select sum(orders)::int from region_revenue") == [(paid,)]


def test_init_uses_the_catalog_of_pyiceberg_and_copies_no_secret(bare):
    bare.append("raw", id=[1])
    (bare.home / ".pyiceberg.yaml").write_text(
        "catalog:\n"
        "  reble:\n"
        "    type: sql\n"
        f"    uri: sqlite:///{bare.catalog_file}\n"
        f"    warehouse: file://{bare.warehouse}\n"
        "    s3.secret-access-key: hunter2\n"
    )

    done = bare.cli("init")

    assert "PyIceberg" in done.stdout
    assert "hunter2" not in done.stdout + (bare.root / "reble.yml").read_text()
    assert not (bare.root / "catalog.db").exists()
    assert bare.query("from raw") == [(1,)]


def test_init_reports_a_warehouse_that_cannot_be_written(bare):
    bare.write("warehouse", "a file, where the folder should be")

    assert "warehouse" in bare.reble("init", code=2).error


def test_the_catalog_layout_of_java_is_kept_and_its_views_are_left_alone(project):
    with closing(sqlite3.connect(project.catalog_file)) as database:
        database.executescript("""
            create table iceberg_tables (
                catalog_name varchar(255) not null, table_namespace varchar(255) not null,
                table_name varchar(255) not null, metadata_location varchar(1000),
                previous_metadata_location varchar(1000), iceberg_type varchar(5),
                primary key (catalog_name, table_namespace, table_name));
            create table iceberg_namespace_properties (
                catalog_name varchar(255) not null, namespace varchar(255) not null,
                property_key varchar(255), property_value varchar(1000),
                primary key (catalog_name, namespace, property_key));
            insert into iceberg_tables
                values ('reble', 'default', 'a_view', 'file:///no/view.json', null, 'VIEW');
        """)
    project.append("raw", id=[1])
    project.model("copied", "select id from raw")

    project.publish()

    assert project.values("copied") == [1]
    assert project.reble("gc")["warnings"] == []
    with closing(sqlite3.connect(project.catalog_file)) as database:
        types = dict(database.execute("select table_name, iceberg_type from iceberg_tables"))
    assert (types["copied"], types["a_view"]) == ("TABLE", "VIEW")
