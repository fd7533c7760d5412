"""Revisions generated from contracts, Arrow schemas and live tables, in both formats."""

import sys
from pathlib import Path

import pyarrow as pa
import pytest
from migrating import names, schema, shape

FORMATS = pytest.mark.parametrize("kind", ["sql", "py"])

ORDERS = """
strict: true
columns:
  - {name: id, type: long, nullable: false, doc: the key}
  - {name: amount, type: double}
  - name: home
    fields:
      - {name: town, type: string}
      - {name: zip, type: int}
  - {name: placed, type: timestamp}
  - {name: tags, type: "list<string>"}
partition_by: [day(placed)]
sort_by: [id desc]
identifier_fields: [id]
properties: {owner: ana}
"""


@pytest.fixture
def orders(project):
    project.env["REBLE_PYTHON"] = sys.executable
    project.append("orders", id=[1], total=[2.5], home=[{"city": "Oslo"}])
    return project


def generate(project, *args, **options):
    return schema(project, "revision", "-m", "generated", *args, **options)


@FORMATS
def test_a_folder_of_contracts_is_met_and_undone(orders, kind):
    orders.write("contracts/orders.yaml", ORDERS)
    orders.write("contracts/refunds.yaml", "columns:\n  - name: paid\n    type: decimal(9,2)\n")
    before = shape(orders, "orders")
    hints = ["--rename-hint", "total:amount", "--rename-hint", "home.city:home.town"]

    written = generate(orders, "--autogenerate", "--format", kind, *hints)
    assert written.data["file"].endswith(f"0001_generated.{kind}")
    schema(orders, "migrate")

    table = orders.table("orders")
    assert orders.arrow("orders").to_pylist() == [
        {
            "id": 1,
            "amount": 2.5,
            "home": {"town": "Oslo", "zip": None},
            "placed": None,
            "tags": None,
        }
    ]
    assert (table.schema().fields[0].required, table.schema().fields[0].doc) == (True, "the key")
    assert table.schema().identifier_field_names() == {"id"}
    assert [str(field.transform) for field in table.spec().fields] == ["day"]
    assert [str(field.direction) for field in table.sort_order().fields] == ["DESC"]
    assert table.properties["owner"] == "ana"
    assert orders.columns("refunds") == [("paid", "decimal(9, 2)")]
    assert schema(orders, "check").data["contracts"] == 2

    again = generate(orders, "--autogenerate", "--format", kind).data
    assert again["changes"] == []
    Path(again["file"]).unlink()

    schema(orders, "rollback")
    assert shape(orders, "orders") == before
    assert not orders.has_table("refunds")


def test_a_drop_and_an_add_of_one_type_suggest_a_rename(orders):
    orders.write("contracts/orders.yaml", ORDERS)

    assert "--rename-hint total:amount" in generate(orders, "--autogenerate").warning
    assert schema(orders, "plan").data["revisions"][0]["destructive"]


@FORMATS
def test_an_illegal_change_is_written_but_cannot_run(orders, kind):
    columns = "columns:\n  - {name: extra, type: int}\n  - {name: total, type: string}\n"
    orders.write("contracts/orders.yaml", columns)

    changes = generate(orders, "--autogenerate", "--format", kind).data["changes"]

    assert ["total" in change["statement"] for change in changes if change["blocked"]] == [True]
    schema(orders, "migrate", code=1)
    assert names(orders, "orders") == ["id", "total", "home"]


def test_an_arrow_schema_is_a_contract(orders):
    fields = '[("id", pa.int64()), ("lines", pa.list_(pa.struct([("sku", pa.string())])))]'
    orders.write("tables.py", f"import pyarrow as pa\nORDERS = pa.schema({fields})\n")
    target = ["--target-table", "orders", "--target-schema-arrow", "tables:ORDERS"]

    generate(orders, "--autogenerate", *target)
    schema(orders, "migrate")

    assert names(orders, "orders") == ["id", "lines"]
    assert str(orders.table("orders").schema().find_type("lines.element.sku")) == "string"


@FORMATS
def test_a_baseline_leaves_live_tables_alone_and_creates_them_elsewhere(orders, kind):
    orders.append("odd names", pa.table({"net total": [1], "select": ["x"], "Größe": [[1.5]]}))
    with orders.table("orders").update_spec() as spec:
        spec.add_identity("id")
    before = shape(orders, "orders")

    generate(orders, "--baseline", "--format", kind)
    schema(orders, "migrate")
    schema(orders, "migrate", "--namespace", "staging")

    assert shape(orders, "orders") == before
    for table in ("orders", "odd names"):
        assert orders.columns(f"staging.{table}") == orders.columns(table)
    assert orders.table("staging.orders").spec().fields == orders.table("orders").spec().fields
    assert schema(orders, "check").data["problems"] == []

    schema(orders, "rollback", code=0 if kind == "sql" else 1)
    assert shape(orders, "orders") == before


@pytest.mark.parametrize(
    ("contract", "hint", "words"),
    [
        ("columns:\n  - {name: id, type: lung}\n", [], "contracts/orders.yaml:2:22"),
        ("columns:\n  - name: id\n   type: long\n", [], "contracts/orders.yaml:3:"),
        (ORDERS, ["--rename-hint", "totl:amount"], "no column totl"),
    ],
    ids=["type", "yaml", "hint"],
)
def test_a_bad_contract_or_hint_writes_no_file(orders, contract, hint, words):
    orders.write("contracts/orders.yaml", contract)

    assert words in generate(orders, "--autogenerate", *hint, code=2).error
    assert list(orders.root.glob("migrations/*")) == []
