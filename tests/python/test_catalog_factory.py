import pyiceberg.catalog
import pytest
from revisions import ORDERS

from iceberg_ops.core import catalog as factory
from iceberg_ops.core.catalog import CatalogFactory, default_local_paths


def test_the_default_catalog_is_under_the_current_folder(tmp_path):
    catalog = CatalogFactory.build("SQLite")
    database, warehouse = default_local_paths()
    assert database == f"{tmp_path}/local_data/iceberg_catalog.db"
    catalog.create_namespace("a")
    assert catalog.create_table("a.b", ORDERS).location() == f"file://{warehouse}/a/b"
    assert catalog.name == "local"
    assert CatalogFactory.build().list_tables("a") == [("a", "b")]

    assert CatalogFactory.build(reset=True).list_namespaces() == []
    assert list((tmp_path / "local_data/iceberg_warehouse").iterdir()) == []


def test_a_memory_catalog_writes_no_database(tmp_path):
    catalog = CatalogFactory.build("memory", warehouse_dir="lake", catalog_name="scratch")
    catalog.create_namespace("a")
    assert catalog.name == "scratch"
    assert [path.name for path in tmp_path.rglob("*")] == ["lake"]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("sqlite", {"uri": "sqlite://"}),
        ("memory", {"warehouse": "x"}),
        ("sqlite", {"warehouse_dir": "s3://bucket"}),
        ("memory", {"warehouse_dir": "a#b"}),
        ("sqlite", {"db_path": "a?b"}),
        ("rest", {"db_path": "x.db"}),
    ],
)
def test_misplaced_locations_are_refused(tmp_path, kind, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        CatalogFactory.build(kind, **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "options",
    [
        {"warehouse_dir": "."},
        {"warehouse_dir": "home"},
        {"warehouse_dir": "home/notes.txt"},
        {"db_path": "home/notes.txt"},
        {"db_path": "home"},
    ],
)
def test_reset_spares_what_is_not_a_catalog(tmp_path, options):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/notes.txt").write_text("keep")
    with pytest.raises(ValueError, match="will not reset"):
        CatalogFactory.build(reset=True, **options)
    assert (tmp_path / "home/notes.txt").read_text() == "keep"


def test_an_unknown_kind_lists_the_known():
    with pytest.raises(NotImplementedError, match="s3tables"):
        CatalogFactory.build("nessie")


def test_rest_takes_properties(rest_catalog):
    catalog = CatalogFactory.build("rest", uri=rest_catalog.uri)
    assert (catalog.name, catalog.list_namespaces()) == ("rest", [("sales",)])


def test_s3tables_is_signed_rest(monkeypatch):
    monkeypatch.setattr(pyiceberg.catalog, "load_catalog", lambda name, **given: (name, given))
    monkeypatch.setattr(factory, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"reble-cpp\[s3tables\]"):
        CatalogFactory.build("s3tables")
    monkeypatch.setattr(factory, "find_spec", lambda name: True)
    assert CatalogFactory.build("s3tables", region="eu-west-1", warehouse_dir="arn") == (
        "s3tables",
        {
            "type": "rest",
            "warehouse": "arn",
            "rest.sigv4-enabled": "true",
            "rest.signing-name": "s3tables",
            "rest.signing-region": "eu-west-1",
        },
    )
