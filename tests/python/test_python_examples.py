"""The Python examples of the docs work as they are written. Polaris is a mock."""

import ast

import polaris_mock
import pyarrow as pa
import pyiceberg.catalog
import pytest
from harness import Project
from pages import all_blocks, block_with
from revisions import columns, create_orders, rows

PAGE = "docs/guides/python.md"


def run_example(words: str, **names: object) -> None:
    """Runs the page's one block with these words. `names` are those that it takes as given."""
    block = block_with(PAGE, words)
    exec(compile(block.text, str(block), "exec"), names)


@pytest.mark.parametrize("block", all_blocks("python"), ids=str)
def test_what_an_example_imports_exists(block):
    statements = ast.parse(block.text).body
    imports = [each for each in statements if isinstance(each, ast.Import | ast.ImportFrom)]

    assert imports
    exec(compile(ast.Module(imports, []), str(block), "exec"), {})


def test_the_project_object(tmp_path, capsys):
    project = Project(tmp_path, "path/to/project").configure("profiles:\n  ci: {}\n")
    project.model("orders", "select 1 as id")

    run_example("from reble.core import Reble")

    assert "default.orders 1 0 0" in capsys.readouterr().out
    assert project.values("orders") == [1]
    project.close()


def test_the_revision_and_the_runner(catalog, revisions, monkeypatch):
    orders = create_orders(catalog)
    revisions.python("0003", upgrade="pass", downgrade="pass")
    revisions.write("0004_order_status.py", block_with(PAGE, "class Migration").text)
    monkeypatch.setattr(pyiceberg.catalog, "load_catalog", {"prod": catalog}.get)

    run_example("MigrationRunner(")

    assert revisions.states() == {"0003": "applied", "0004": "rolled_back"}
    assert "status" not in columns(orders)


def test_maintenance(catalog):
    orders = create_orders(catalog)
    for _ in range(4):
        orders.append(orders.scan(limit=1).to_arrow())

    run_example("from iceberg_ops.maintenance", catalog=catalog)

    assert len(rows(orders)) == 5
    assert len(orders.scan().plan_files()) == 1


def test_data_migration(catalog, capsys):
    source = catalog.create_table("sales.source", pa.schema({"region": pa.string()}))
    source.append(pa.table({"region": ["north"]}))
    dest = catalog.create_table("sales.dest", pa.schema({"area": pa.string()}))

    run_example("DataMigrator(", catalog=catalog, source=source, dest=dest)

    assert capsys.readouterr().out == "1 True\n"
    assert rows(dest) == [{"area": "north"}]


def test_polaris(catalog, capsys, monkeypatch):
    monkeypatch.setattr(polaris_mock, "CATALOG", "lake")
    with polaris_mock.serve_polaris() as polaris:
        polaris.realm = "emea"
        polaris.attach("sales.orders", "snapshot-expiry", name="trim", max_snapshot_age_days=1)

        run_example(
            "PolarisClient(",
            catalog=catalog,
            table=create_orders(catalog),
            url=polaris.url,
            client_id=polaris_mock.CLIENT_ID,
            secret=polaris_mock.SECRET,
        )

    assert capsys.readouterr().out.startswith("trim True")
