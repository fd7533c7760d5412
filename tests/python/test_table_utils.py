import re

import pyarrow as pa
import pytest
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import StringType
from revisions import ORDERS, commits, create_orders, rows

from iceberg_ops.core import utils


def batch(*pairs):
    return pa.RecordBatch.from_pylist([{"id": i, "total": t} for i, t in pairs], schema=ORDERS)


def test_rows_may_lack_or_add_keys():
    table = utils.create_arrow_table(ORDERS, [{"id": 1, "other": 2}])
    assert (table.schema, table.to_pylist()) == (ORDERS, [{"id": 1, "total": None}])
    assert utils.create_arrow_table(ORDERS, []).schema == ORDERS


def test_upsert_commits_each_chunk_and_the_later_row_wins(catalog):
    table = create_orders(catalog)
    before = commits(table)
    source = iter([batch((1, 1.0)), batch(), batch((2, 2.0)), batch((1, 3.0))])
    assert utils.upsert_streaming(table, source, join_cols=["id"], batch_rows=2) == 3
    assert rows(table) == [{"id": 1, "total": 3.0}, {"id": 2, "total": 2.0}]
    assert commits(table) == before + 2


def test_upsert_works_straight_after_a_new_column(catalog):
    table = create_orders(catalog)
    table.update_schema().add_column("note", StringType()).commit()
    row = {"id": 1, "total": 2.5, "note": "new"}
    source = utils.create_arrow_table(table.schema().as_arrow(), [row]).to_batches()
    utils.upsert_streaming(table, source, join_cols=["id"])
    assert rows(table) == [row]


def test_composite_keys_go_in_slices_within_one_commit(catalog, monkeypatch):
    monkeypatch.setattr(utils, "_COMPOSITE_KEYS_PER_UPSERT", 2)
    table = create_orders(catalog)
    before, key = commits(table), ["id", "total"]
    with pytest.raises(ValueError, match="duplicate"):
        utils.upsert_streaming(table, [batch((5, 1.0), (6, 1.0), (5, 1.0))], join_cols=key)
    utils.upsert_streaming(table, [batch((1, 2.5), (2, 1.0), (3, 1.0))], join_cols=key)
    assert [row["id"] for row in rows(table)] == [1, 2, 3]
    assert commits(table) == before + 1


def test_upsert_refuses_before_it_reads(catalog, monkeypatch):
    table = create_orders(catalog)
    with pytest.raises(ValueError, match="batch_rows"):
        utils.upsert_streaming(table, None, join_cols=["id"], batch_rows=0)
    table.update_spec().add_field("id", BucketTransform(4)).commit()
    monkeypatch.setattr(utils, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"reble-cpp\[transforms\]"):
        utils.upsert_streaming(table, None, join_cols=["id"])


def test_snapshots_are_listed_and_restored(catalog):
    table = create_orders(catalog)
    catalog.load_table("sales.orders").delete()
    first, second = utils.get_snapshots(table)
    assert (first["operation"], second["operation"], first["schema_id"]) == ("append", "delete", 0)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", first["timestamp"])
    with pytest.raises(ValueError, match="not found"):
        utils.rollback_to_snapshot(table, 5)
    utils.rollback_to_snapshot(table, first["snapshot_id"])
    assert rows(table) == [{"id": 1, "total": 2.5}]


def test_history_is_printed_under_the_schemas_of_its_time(catalog, capsys):
    table = create_orders(catalog)
    table.update_schema().rename_column("total", "amount").commit()
    table.update_schema().delete_column("amount").commit()
    utils.print_time_travel(table)
    assert capsys.readouterr().out.splitlines()[1:] == ["  id  total", "  1   2.5"]
    utils.trace_field_history(table, 2)
    assert capsys.readouterr().out.splitlines()[1:] == [
        "  schema 0: total float",
        "  schema 1: amount float",
        "  schema 2: absent",
    ]
