"""Python revisions, through the program and its Python worker."""

import pyarrow as pa
import pytest
from migrating import history, history_rows, names, python_revision, schema, shape, sql_revision


def test_every_context_method_and_hook(project):
    log = "open('hooks.log', 'a').write('{} ')".format
    python_revision(
        project,
        "0001_create",
        """
        columns = [("id", pa.int32()), ("code", pa.int32()), ("memo", pa.string()),
                   ("ts", pa.timestamp("us")), ("junk", pa.string())]
        ctx.create_table_if_not_exists("orders", pa.schema(columns), properties={"old": "1"})
        ctx.create_table_if_not_exists("scrap", Schema(NestedField(1, "id", LongType())))
        ctx.sql("INSERT INTO orders (id, code, memo) VALUES (1, 7, 'keep')")
        """,
    )
    python_revision(
        project,
        "0002_change",
        """
        ctx.drop_table_if_exists(ctx.qualified("scrap"))
        ctx.add_column("orders", "status", pa.string(), doc="open or paid")
        ctx.enforce_column("orders", "id", LongType())
        ctx.enforce_column("orders", "code", StringType(), legacy_archival=True)
        ctx.enforce_rename("orders", "memo", "note")
        ctx.delete_column("orders", "junk")
        ctx.get_helper("orders").enforce_column("paid", BooleanType())
        ctx.update_partition_spec("orders", add_fields=[("ts", DayTransform(), "ts_day")])
        ctx.set_clustering_keys("orders", ["ts"])
        ctx.replace_sort_order("orders", [("id", "desc")])
        ctx.set_table_properties("orders", {"owner": "ana"})
        ctx.unset_table_properties("orders", ["old", "absent"])
        ctx.set_compaction_target_size("orders", 2)
        ctx.set_snapshot_retention("orders", min_snapshots=3, max_age_hours=1)
        """,
        'ctx.enforce_rename("orders", "note", "memo")',
        pre_upgrade=log("pre_upgrade"),
        post_upgrade=log("post_upgrade") + "; raise OSError('the mail server is down')",
        pre_downgrade=log("pre_downgrade"),
        post_downgrade=log("post_downgrade"),
    )
    untouched = project.fingerprint()
    assert all(revision["previewed"] for revision in schema(project, "plan").data["revisions"])
    assert project.fingerprint() == untouched

    assert "the mail server is down" in schema(project, "migrate").warning

    table = project.table("orders")
    nulls = dict.fromkeys(["ts", "status", "code", "paid"])
    assert project.arrow("orders").to_pylist() == [
        {"id": 1, "code__legacy_1": 7, "note": "keep", **nulls}
    ]
    assert {("id", "long"), ("code", "string")} <= set(project.columns("orders"))
    assert table.schema().find_field("status").doc == "open or paid"
    assert [field.name for field in table.spec().fields] == ["ts_day"]
    assert [(key.source_id, str(key.direction)) for key in table.sort_order().fields] == [
        (1, "DESC")
    ]
    assert "old" not in table.properties
    assert table.properties.items() >= {
        ("owner", "ana"),
        ("write.target-file-size-bytes", "2097152"),
        ("history.expire.min-snapshots-to-keep", "3"),
        ("history.expire.max-snapshot-age-ms", "3600000"),
    }
    assert not project.has_table("scrap")

    schema(project, "rollback")

    assert project.arrow("orders")["memo"].to_pylist() == ["keep"]
    assert (project.root / "hooks.log").read_text().split() == [
        "pre_upgrade",
        "post_upgrade",
        "pre_downgrade",
        "post_downgrade",
    ]


def test_a_revision_that_raises_changes_nothing_and_its_retry_keeps_the_data(project):
    project.append("t", a=["data"])
    python_revision(
        project,
        "0001_swap",
        """
        import os
        ctx.enforce_rename("t", "a", "b")
        ctx.add_column("t", "a", StringType())
        if "BREAK" in os.environ:
            raise ValueError("not today")
        """,
    )
    before = project.table("t").metadata_location

    error = schema(project, "migrate", env={"BREAK": "1"}, code=1).error

    assert "migrations/0001_swap.py:16" in error and "not today" in error
    assert project.table("t").metadata_location == before
    (row,) = history_rows(project)
    assert row["status"] == "failed" and row["error"].startswith("ValueError: ")

    schema(project, "migrate")
    assert project.arrow("t").to_pylist() == [{"b": "data", "a": None}]


def test_a_downgrade_that_adds_a_dropped_column_brings_back_its_values(project):
    project.append("notes", id=[1], memo=["keep"])
    before = shape(project, "notes")
    python_revision(
        project,
        "0001_drop",
        'ctx.delete_column("notes", "memo")',
        'ctx.add_column("notes", "memo", StringType())',
    )
    schema(project, "migrate")
    assert project.rows("notes") == [(1,)]

    schema(project, "rollback")

    assert shape(project, "notes") == before


def test_a_live_table_is_real_and_stops_the_preview(project):
    project.append("t", id=[1])
    python_revision(
        project,
        "0001_fill",
        """
        ctx.add_column("t", "memo", StringType())
        ctx.load_table("t").append(pa.table({"id": [2], "memo": [ctx.catalog.name]}))
        """,
    )
    sql_revision(project, "0002_shout", "UPDATE t SET memo = upper(memo);")
    untouched = project.fingerprint()

    live, later = schema(project, "plan").data["revisions"]
    assert (live["previewed"], live["atomic"], later["previewed"]) == (False, False, False)
    assert "PyIceberg directly" in schema(project, "check").warning
    assert project.fingerprint() == untouched

    reply = schema(project, "migrate")

    assert [revision["atomic"] for revision in reply.data["applied"]] == [False, True]
    assert "neither atomic nor previewable" in reply.warning
    assert project.rows("t") == [(1, None), (2, "REBLE")]


def test_no_step_is_undone_when_a_later_downgrade_is_not_written(project):
    project.append("t", id=[1])
    for name, downgrade in {
        "0001_a": "raise NotImplementedError('for good')",
        "0002_b": "ctx.delete_column('t', 'b')",
        "0003_c": "ctx.delete_column('t', 'c')",
    }.items():
        python_revision(project, name, f"ctx.add_column('t', '{name[-1]}', LongType())", downgrade)
    schema(project, "migrate")

    assert "for good" in schema(project, "rollback", "--steps", 3, code=1).error

    assert names(project, "t") == ["id", "a", "b", "c"]
    assert set(history(project).values()) == {"applied"}


@pytest.mark.parametrize("command", ["plan", "migrate"])
def test_only_python_revisions_need_python(project, command):
    project.append("t", pa.table({"id": [1]}))
    no_python = {"REBLE_PYTHON": str(project.folder / "no-python")}
    sql_revision(project, "0001_a", "ALTER TABLE t ADD COLUMN a int;")
    schema(project, command, env=no_python)

    python_revision(project, "0002_b", "pass")

    assert "REBLE_PYTHON" in schema(project, command, env=no_python, code=1).error
