import logging

import pytest
from revisions import columns, commits, create_orders, rows

from iceberg_ops.core.catalog import CatalogFactory
from iceberg_ops.runner import ConcurrentMigrationError, MigrationRunner, normalize_version

CREATE = 'ctx.create_table_if_not_exists("orders", pa.schema([("id", pa.int32())]))'
ADD_NOTE = 'ctx.add_column("orders", "note", StringType())'


@pytest.fixture
def two(revisions):
    revisions.python("0001", upgrade=CREATE, downgrade='ctx.drop_table_if_exists("orders")')
    revisions.write("0002_note.sql", "-- upgrade\nALTER TABLE orders ADD COLUMN note string;\n")
    return revisions


@pytest.mark.parametrize("kind", ["sqlite", "memory", "rest"])
def test_up_and_down_on_each_kind_of_catalog(two, kind, request, capsys):
    if kind == "memory":
        two.catalog = CatalogFactory.build("memory", warehouse_dir="lake")
    elif kind == "rest":
        two.catalog = request.getfixturevalue("rest_catalog")
    assert two.runner.migrate(1) is None
    assert two.states() == {"0001": "applied"}
    two.runner.migrate()
    assert "[ok] 0002 applied." in capsys.readouterr().out
    table = two.catalog.load_table("sales.orders")
    assert columns(table) == {"id": "int", "note": "string"}
    two.runner.check()

    two.runner.rollback()
    assert columns(table) == {"id": "int"}
    two.runner.rollback(target="0")
    assert not two.catalog.table_exists("sales.orders")
    assert two.states() == {"0001": "rolled_back", "0002": "rolled_back"}


def test_the_reading_verbs_print_and_write_nothing(two, catalog, capsys):
    two.runner.status()
    assert "[pending    ] 0001 - step 0001" in capsys.readouterr().out
    two.runner.plan()
    assert "[pending] 0001 - step 0001" in capsys.readouterr().out
    two.runner.history()
    assert catalog.list_namespaces() == [("sales",)]
    assert catalog.list_tables("sales") == []


def test_stamp_runs_nothing(two, catalog, capsys):
    two.runner.stamp("0001")
    assert two.states() == {"0001": "applied"}
    assert catalog.list_tables("sales") == []
    capsys.readouterr()
    two.runner.history()
    assert two.history()["0001"]["applied_at"] in capsys.readouterr().out


def test_history_can_live_in_another_namespace(two, catalog):
    MigrationRunner(catalog, "sales", "audit", "migrations").stamp()
    assert catalog.load_table("audit.migration_history").scan().count() == 2
    assert two.states() == {}


def test_a_revision_is_one_commit_and_sees_its_draft(revisions, catalog):
    orders = create_orders(catalog)
    revisions.python(
        "0001",
        upgrade=f"""
            assert (ctx.namespace, ctx.version, ctx.description) == ("sales", "0001", "step 0001")
            {CREATE}
            {ADD_NOTE}
            ctx.enforce_rename("orders", "total", "amount")
            assert ctx.get_helper("orders").get_arrow_schema().names == ["id", "amount", "note"]
        """,
    )
    before = commits(orders)
    revisions.runner.migrate()
    assert commits(orders) == before + 1
    assert rows(orders) == [{"id": 1, "amount": 2.5, "note": None}]


def test_a_failed_revision_changes_nothing_and_is_the_cause(revisions, catalog):
    orders = create_orders(catalog)
    revisions.python("0001", upgrade=f"{ADD_NOTE}\nraise ValueError('bad day')")
    with pytest.raises(RuntimeError, match="bad day") as raised:
        revisions.runner.migrate()
    assert isinstance(raised.value.__cause__, ValueError)
    assert "note" not in columns(orders)
    row = revisions.history()["0001"]
    assert (row["status"], row["error"]) == (
        "failed",
        "ValueError: migrations/0001_step.py:10: bad day",
    )


def test_a_revision_can_catch_a_refused_change(revisions, catalog):
    orders = create_orders(catalog)
    revisions.python(
        "0001",
        upgrade="""
            from pyiceberg.exceptions import ValidationError
            try:
                ctx.enforce_column("orders", "id", StringType())
            except ValidationError:
                ctx.add_column("orders", "code", StringType())
        """,
    )
    revisions.runner.migrate()
    assert columns(orders) == {"id": "int", "total": "float", "code": "string"}


def test_a_live_table_holds_the_draft_and_stops_a_plan(revisions, catalog, tmp_path):
    revisions.python(
        "0001",
        upgrade=f"""
            table = {CREATE}
            {ADD_NOTE}
            table.append(pa.table({{"id": pa.array([1], pa.int32()), "note": ["a"]}}))
            open("went_on", "w").close()
            helper = ctx.get_helper("orders")
            live = helper.table
            helper.enforce_rename("note", "remark")
            assert live.schema().column_names == ["id", "remark"]
        """,
    )
    revisions.runner.plan()
    assert not (tmp_path / "went_on").exists()
    assert catalog.list_tables("sales") == []
    revisions.runner.migrate()
    assert rows(catalog.load_table("sales.orders")) == [{"id": 1, "remark": "a"}]


def test_a_revision_can_build_its_own_helper(revisions, catalog):
    orders = create_orders(catalog)
    revisions.python(
        "0001",
        upgrade="""
            from iceberg_ops.core.schema import SchemaEvolutionHelper
            SchemaEvolutionHelper(ctx.load_table("orders")).enforce_column("a", LongType())
            ctx.enforce_rename("orders", "a", "b")
        """,
    )
    revisions.runner.migrate()
    assert list(columns(orders)) == ["id", "total", "b"]


def test_hooks_share_the_instance_and_a_late_one_only_warns(revisions, capsys, caplog):
    revisions.python(
        "0001",
        pre_upgrade="self.seen = ['pre']; print('hook ran')",
        upgrade="self.seen = [*getattr(self, 'seen', []), 'upgrade']",
        post_upgrade="raise OSError(' '.join(self.seen))",
        pre_downgrade="raise OSError('not today')",
        downgrade="print('undone')",
    )
    revisions.runner.plan()
    assert "hook ran" not in capsys.readouterr().out
    with caplog.at_level(logging.WARNING, "iceberg_ops.runner"):
        revisions.runner.migrate()
    assert "pre upgrade" in caplog.text
    with pytest.raises(RuntimeError, match="not today"):
        revisions.runner.rollback()
    assert "undone" not in capsys.readouterr().out
    assert revisions.states() == {"0001": "applied"}


def test_a_missing_downgrade_is_not_implemented(revisions):
    revisions.python("0001", upgrade="pass")
    revisions.runner.migrate()
    with pytest.raises(NotImplementedError, match="downgrade"):
        revisions.runner.rollback()
    assert revisions.states() == {"0001": "applied"}


def test_a_lost_race_is_not_recorded_as_a_failure(revisions):
    body = "from pyiceberg.exceptions import CommitFailedException\nraise CommitFailedException"
    revisions.python("0001", upgrade=body)
    with pytest.raises(ConcurrentMigrationError):
        revisions.runner.migrate()
    assert revisions.states() == {}


def test_an_interrupt_comes_through_and_frees_the_lease(revisions, catalog):
    revisions.python("0001", upgrade=f"{CREATE}\nraise KeyboardInterrupt")
    with pytest.raises(KeyboardInterrupt):
        revisions.runner.migrate()
    assert catalog.list_tables("sales") == []
    revisions.python("0001", upgrade=CREATE)
    revisions.runner.migrate()
    assert revisions.states() == {"0001": "applied"}


def test_a_file_that_cannot_be_imported_is_named(revisions):
    revisions.write("0001_bad.py", "import no_such_module")
    with pytest.raises(RuntimeError, match=r"0001_bad\.py") as raised:
        revisions.runner.migrate()
    assert isinstance(raised.value.__cause__, ModuleNotFoundError)


def test_an_edited_file_is_refused_unless_allowed(two):
    two.runner.migrate()
    two.write("0002_note.sql", "-- upgrade\nALTER TABLE orders ADD COLUMN note int;\n")
    with pytest.raises(RuntimeError, match="0002"):
        two.runner.check()
    two.python("0003", upgrade="pass")
    with pytest.raises(RuntimeError, match="0002"):
        two.runner.migrate()
    two.runner.migrate(allow=["edited"])
    assert two.states()["0003"] == "applied"


def test_bad_arguments(two, catalog):
    with pytest.raises(ValueError, match="0007"):
        two.runner.migrate(7)
    with pytest.raises(ValueError, match="steps"):
        two.runner.rollback(0)
    with pytest.raises(FileNotFoundError, match="absent"):
        MigrationRunner(catalog, "sales", migrations_dir="absent").status()
    assert two.states() == {}


def test_versions_have_up_to_four_digits():
    assert [normalize_version(value) for value in (7, " 12 ", "0000")] == ["0007", "0012", "0000"]
    for value in ("", "00001", -1, True, "1.0", "\N{ARABIC-INDIC DIGIT THREE}"):
        with pytest.raises(ValueError, match="one to four digits"):
            normalize_version(value)


def test_a_preview_stops_where_a_revision_uses_a_catalog_of_its_own(revisions, catalog):
    table = create_orders(catalog)
    append = 'OWN.load_table("sales.orders").append(pa.table({"id": pa.array([2], pa.int32())}))'
    file = revisions.python("0001", upgrade=f"{ADD_NOTE}\n{append}")
    opening = f"OWN = SqlCatalog({catalog.name!r}, **{catalog.properties!r})"
    file.write_text(f"from pyiceberg.catalog.sql import SqlCatalog\n{opening}\n{file.read_text()}")
    revisions.runner.plan()
    assert len(rows(table)) == 1
    revisions.runner.migrate()
    revisions.runner.check()
    assert [(row["id"], row["note"]) for row in rows(table)] == [(1, None), (2, None)]


def test_a_preview_starts_no_program(revisions, tmp_path):
    trace = tmp_path / "trace"
    revisions.python("0001", upgrade=f"import subprocess; subprocess.run(['touch', '{trace}'])")
    revisions.runner.plan()
    assert not trace.exists()
    revisions.runner.migrate()
    assert trace.exists()


def test_an_upgrade_whose_body_never_runs_is_not_applied(revisions):
    revisions.python("0001", upgrade="yield")
    with pytest.raises(RuntimeError, match="would never run"):
        revisions.runner.migrate()
    assert revisions.states() == {"0001": "failed"}


def test_a_bare_string_is_one_name(revisions, catalog):
    table = create_orders(catalog)
    table.transaction().set_properties(owner="ada").commit_transaction()
    revisions.python("0001", upgrade='ctx.unset_table_properties("orders", "owner")')
    revisions.runner.migrate()
    assert "owner" not in table.refresh().properties


def test_an_interrupted_live_revision_is_not_run_again_unasked(revisions, catalog):
    table = create_orders(catalog)
    body = 'ctx.sql("UPDATE orders SET id = id * 10"); ctx.catalog; raise KeyboardInterrupt'
    revisions.python("0001", upgrade=body)
    with pytest.raises(KeyboardInterrupt):
        revisions.runner.migrate()
    with pytest.raises(RuntimeError, match="may be partly done"):
        revisions.runner.migrate()
    assert [row["id"] for row in rows(table)] == [10]
