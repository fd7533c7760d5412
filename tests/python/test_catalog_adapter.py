"""The catalog operations of the host, as the core sends them."""

import gc
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pyiceberg.exceptions import ForbiddenError
from revisions import ORDERS, columns, create_orders

from iceberg_ops._catalogs import Catalogs
from iceberg_ops._host import Host

TABLE = ["sales", "orders"]
SCHEMA = {
    "type": "struct",
    "schema-id": 0,
    "fields": [{"id": 1, "name": "id", "type": "long", "required": False}],
}
MARK = {"action": "set-properties", "updates": {"mark": "1"}}


class Core:
    """Plays the core's part."""

    def __init__(self, catalog=None, spec=None):
        self.host = Host(Catalogs(catalog))
        self.spec = spec

    def reply(self, op, **fields):
        request = {"op": op, "catalog": self.spec, **fields}
        return json.loads(json.dumps(self.host.answer(request, None)))

    def ask(self, op, **fields):
        reply = self.reply(op, **fields)
        assert "error" not in reply, reply
        return reply["result"]

    def create(self, table=TABLE, order=None):
        updates = [
            {"action": "assign-uuid", "uuid": str(uuid.uuid4())},
            {"action": "upgrade-format-version", "format-version": 2},
            {
                "action": "set-location",
                "location": self.ask("place_table", table=table)["location"],
            },
            {"action": "add-schema", "schema": SCHEMA},
            {"action": "set-current-schema", "schema-id": -1},
            {"action": "add-spec", "spec": {"spec-id": 0, "fields": []}},
            {"action": "set-default-spec", "spec-id": -1},
            {"action": "add-sort-order", "sort-order": order or {"order-id": 0, "fields": []}},
            {"action": "set-default-sort-order", "sort-order-id": -1},
        ]
        requirements = [{"type": "assert-create"}]
        return self.ask(
            "commit", table=table, base=None, requirements=requirements, updates=updates
        )

    def change(self, *updates, requirements=(), base=None):
        base = base or self.ask("load_table", table=TABLE)["metadata-location"]
        return self.reply(
            "commit", table=TABLE, base=base, requirements=requirements, updates=updates
        )

    def outcome(self, *updates, **options):
        return self.change(*updates, **options)["result"]["outcome"]


@pytest.fixture(params=["catalog", "rest_catalog"])
def core(request):
    return Core(request.getfixturevalue(request.param))


def test_a_table_is_created_once(core, catalog):
    assert core.create()["outcome"] == "committed"
    assert core.create()["outcome"] == "conflict"
    table = catalog.load_table("sales.orders")
    assert (columns(table), table.format_version) == ({"id": "long"}, 2)


def test_load_gives_the_metadata_as_text(core, catalog):
    table = create_orders(catalog)
    loaded = core.ask("load_table", table=TABLE)
    assert loaded["metadata-location"] == table.metadata_location
    metadata = json.loads(loaded["metadata"])
    assert metadata["current-snapshot-id"] == table.current_snapshot().snapshot_id
    assert core.ask("load_table", table=["sales", "absent"]) is None
    assert core.ask("load_table", table=["absent", "orders"]) is None


def test_load_keeps_what_pyiceberg_does_not_model(catalog):
    file = Path(catalog.create_table("sales.orders", ORDERS).metadata_location[len("file://") :])
    extra = {"format-version": 3, "next-row-id": 7, "encryption-keys": []}
    file.write_text(json.dumps(json.loads(file.read_text()) | extra))
    core = Core(catalog)
    assert core.ask("load_table", table=TABLE)["metadata"] == file.read_text()
    error = core.change(MARK)["error"]
    assert error["type"] == "NotImplementedError"
    assert "sales.orders" in error["message"]


def test_a_stale_base_or_a_dropped_table_conflicts(core, catalog):
    base = create_orders(catalog).metadata_location
    assert core.outcome(MARK, base=base) == "committed"
    assert core.outcome(MARK, base=base) == "conflict"
    assert not core.ask("drop_table", table=TABLE, location=base)
    assert core.ask(
        "drop_table", table=TABLE, location=catalog.load_table("sales.orders").metadata_location
    )
    assert core.outcome(MARK, base=base) == "conflict"


def test_requirements_are_checked_even_without_updates(core, catalog):
    head = create_orders(catalog).current_snapshot().snapshot_id
    at = {"type": "assert-ref-snapshot-id", "ref": "main"}
    assert core.outcome(requirements=[at | {"snapshot-id": head}]) == "committed"
    assert core.outcome(requirements=[at | {"snapshot-id": None}]) == "conflict"
    assert core.outcome(MARK, requirements=[at | {"snapshot-id": head}]) == "committed"


def test_a_branch_can_be_asserted_absent_on_an_empty_table(catalog):
    table = catalog.create_table("sales.orders", ORDERS)
    absent = {"type": "assert-ref-snapshot-id", "ref": "work", "snapshot-id": None}
    assert Core(catalog).outcome(MARK, requirements=[absent]) == "committed"
    assert table.refresh().properties["mark"] == "1"


def test_a_commit_that_slips_in_after_the_load_conflicts(catalog, monkeypatch):
    table = create_orders(catalog)

    def rival_first(*arguments):
        monkeypatch.delattr(catalog, "commit_table")
        table.transaction().set_properties(mark="rival").commit_transaction()
        return catalog.commit_table(*arguments)

    monkeypatch.setattr(catalog, "commit_table", rival_first)
    assert Core(catalog).outcome(MARK) == "conflict"
    assert table.refresh().properties["mark"] == "rival"


def fail_commits(catalog, monkeypatch, error):
    def fail(*arguments):
        raise error

    monkeypatch.setattr(catalog, "commit_table", fail)


def test_a_lost_answer_is_an_unknown_outcome(core, catalog, monkeypatch):
    create_orders(catalog)
    fail_commits(catalog, monkeypatch, TimeoutError("no answer"))
    assert core.outcome(MARK) == "unknown"


def test_an_interrupted_commit_is_an_unknown_outcome(catalog, monkeypatch):
    create_orders(catalog)
    fail_commits(catalog, monkeypatch, KeyboardInterrupt())
    assert Core(catalog).outcome(MARK) == "unknown"


def test_a_refused_commit_is_an_error(core, catalog, monkeypatch):
    create_orders(catalog)
    fail_commits(catalog, monkeypatch, ForbiddenError("read only"))
    assert "read only" in core.change(MARK)["error"]["message"]


def test_an_update_that_cannot_apply_is_an_error(catalog):
    create_orders(catalog)
    reply = Core(catalog).change({"action": "set-current-schema", "schema-id": 9})
    assert "9" in reply["error"]["message"]


def test_removing_an_unset_property_is_ignored(core, catalog):
    table = create_orders(catalog)
    kept = {"action": "set-properties", "updates": {"kept": "1"}}
    removal = {"action": "remove-properties", "removals": ["mark", "unset"]}
    assert core.outcome(MARK, kept, removal) == "committed"
    assert table.refresh().properties == {"kept": "1"}


def test_a_table_created_sorted_can_become_unsorted(core, catalog):
    key = {"source-id": 1, "transform": "identity", "direction": "asc", "null-order": "nulls-first"}
    core.create(order={"order-id": 1, "fields": [key]})
    add = {"action": "add-sort-order", "sort-order": {"order-id": 0, "fields": []}}
    assert (
        core.outcome(add, {"action": "set-default-sort-order", "sort-order-id": -1}) == "committed"
    )
    assert catalog.load_table("sales.orders").sort_order().is_unsorted


def test_nested_namespaces_are_created_and_listed(core, catalog):
    for _ in range(2):
        core.ask("ensure_namespace", namespace="eu.north")
    catalog.create_table("eu.north.fjords", ORDERS)
    create_orders(catalog)
    assert core.ask("list_tables") == [["eu.north", "fjords"], TABLE]
    assert core.ask("load_table", table=["eu.north", "fjords"]) is not None


def test_a_closed_namespace_is_listed_in_place_of_its_tables(catalog, monkeypatch):
    create_orders(catalog)
    catalog.create_namespace("finance")
    list_tables = catalog.list_tables

    def guarded(namespace):
        if namespace == ("finance",):
            raise ForbiddenError("no")
        return list_tables(namespace)

    monkeypatch.setattr(catalog, "list_tables", guarded)

    assert Core(catalog).ask("list_tables") == [["finance"], TABLE]


def test_losing_the_race_for_a_namespace_is_no_error(catalog, monkeypatch):
    create = catalog.create_namespace

    def lose(namespace):
        create(namespace)
        raise RuntimeError("UNIQUE constraint failed")

    monkeypatch.setattr(catalog, "create_namespace", lose)
    assert Core(catalog).reply("ensure_namespace", namespace="new") == {"result": None}


def test_location_follows_the_namespace_and_creates_nothing(core, catalog, tmp_path):
    catalog.create_namespace("cold", {"location": f"file://{tmp_path}/cold"})
    assert core.ask("place_table", table=["cold", "t"])["location"] == f"file://{tmp_path}/cold/t"
    assert core.ask("list_tables") == []


def test_location_in_a_namespace_yet_to_be_made(catalog, tmp_path):
    location = Core(catalog).ask("place_table", table=["new", "t"])["location"]
    assert location == f"file://{tmp_path}/warehouse/new/t"
    assert catalog.list_namespaces() == [("sales",)]


def test_rename_drop_and_register_keep_the_files(catalog):
    core, location = Core(catalog), create_orders(catalog).metadata_location
    core.ask("rename_table", table=TABLE, to=["sales", "old"])
    core.ask("drop_table", table=["sales", "old"], location=location)
    assert core.ask("list_tables") == []
    core.ask("register_table", table=TABLE, location=location)
    assert catalog.load_table("sales.orders").scan().count() == 1


def test_an_in_memory_catalog_is_shared_by_threads_and_then_removed():
    core = Core(spec={"name": "scratch", "properties": {"type": "in-memory", "s3.region": "x"}})
    core.ask("ensure_namespace", namespace="sales")
    with ThreadPoolExecutor(1) as other_thread:
        assert other_thread.submit(core.create).result()["outcome"] == "committed"
    assert core.ask("list_tables") == [TABLE]
    properties = core.ask("storage_properties")
    assert properties["s3.region"] == "x"
    warehouse = Path(properties["warehouse"][len("file://") :])
    assert warehouse.is_dir()
    del core
    gc.collect()
    assert not warehouse.parent.exists()


@pytest.mark.parametrize(
    "properties",
    [
        {"type": "sql", "uri": "sqlite://ana:hunter2@/x.db?mode=hunter2"},
        {"type": "sql", "uri": "sqlite://", "pool_pre_ping": "hunter2"},
        {"uri": "hunter2://x"},
    ],
)
def test_an_error_in_opening_shows_no_property(properties):
    error = Core(spec={"name": "x", "properties": properties}).reply("list_tables")["error"]
    assert error["code"] == 2
    assert "hunter2" not in json.dumps(error)
