import pickle

import pytest
from pyiceberg import types as t
from pyiceberg.schema import Schema
from revisions import create_orders

from iceberg_ops.core.schema import (
    ColumnSpec,
    FieldChange,
    SchemaContract,
    SchemaContractViolation,
    diff_schemas,
)


def test_each_kind_of_violation(catalog):
    table = create_orders(catalog)
    wanted = [
        ColumnSpec("id", t.LongType()),
        ColumnSpec("needed", t.DateType(), required=True),
        ColumnSpec("optional", t.DateType()),
    ]
    assert len(SchemaContract(wanted).validate(table)) == 2
    with pytest.raises(SchemaContractViolation, match="needed") as raised:
        SchemaContract(wanted, strict=True).enforce(table)
    assert pickle.loads(pickle.dumps(raised.value)).violations == [
        "'id' has the type int, not long",
        "the required column 'needed' is missing",
        "'total' is undeclared, and the contract is strict",
    ]


def test_nested_types_match_whatever_their_ids_and_order(catalog):
    table = create_orders(catalog)
    x, y = (
        t.NestedField(50, "x", t.LongType()),
        t.NestedField(51, "y", t.MapType(1, "int", 2, "int")),
    )
    catalog.load_table("sales.orders").update_schema().add_column("p", t.StructType(x, y)).commit()
    assert SchemaContract([ColumnSpec("p", t.StructType(y, x), True)]).validate(table) == []
    assert SchemaContract([ColumnSpec("p", t.StructType(x))]).validate(table) != []


def test_a_contract_is_read_from_yaml(tmp_path):
    (tmp_path / "c.yaml").write_text(
        "strict: true\ncolumns:\n"
        "  - {name: id, type: INTEGER, required: true, doc: key}\n"
        "  - {name: price, type: 'decimal(9,2)'}\n"
    )
    contract = SchemaContract.from_yaml("c.yaml")
    assert contract.strict
    assert contract.columns == [
        ColumnSpec("id", t.IntegerType(), True, "key"),
        ColumnSpec("price", t.DecimalType(9, 2)),
    ]


def test_a_bad_contract_is_located(tmp_path):
    with pytest.raises(FileNotFoundError):
        SchemaContract.from_yaml("c.yaml")
    (tmp_path / "c.yaml").write_text("columns:\n  - {name: id, type: whole}\n")
    with pytest.raises(ValueError, match=r"c\.yaml:2:\d+"):
        SchemaContract.from_yaml("c.yaml")


def test_schemas_are_compared_by_id():
    before = Schema(t.NestedField(1, "a", t.IntegerType()), t.NestedField(2, "b", t.DateType()))
    after = Schema(
        t.NestedField(3, "b", t.DateType()), t.NestedField(1, "c", t.LongType(), doc="d")
    )
    diff = diff_schemas(before, after)
    assert diff.added == [FieldChange(3, "b", "added", new_type="date")]
    assert diff.removed == [FieldChange(2, "b", "removed", old_type="date")]
    assert diff.changed == [
        FieldChange(1, "c", "renamed", old_name="a"),
        FieldChange(1, "c", "type_changed", old_type="int", new_type="long"),
        FieldChange(1, "c", "doc_changed", new_doc="d"),
    ]
    assert "Changed c (field 1): int -> long" in diff.summary().splitlines()
    assert not diff.is_empty
    assert diff_schemas(after, after).is_empty
