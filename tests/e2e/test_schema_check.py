"""Files that disagree with the history, and tables that disagree with either or a contract."""

import pytest
from migrating import history, names, schema, sql_revision, versions
from pyiceberg.types import StringType


@pytest.fixture
def migrated(project):
    sql_revision(project, "0001_create", "CREATE TABLE t (id bigint);")
    sql_revision(project, "0005_a", "ALTER TABLE t ADD COLUMN a int;")
    schema(project, "migrate")
    sql_revision(project, "0006_next", "ALTER TABLE t ADD COLUMN next int;")
    return project


def problems(project, *args):
    """The kinds of what `check` finds. It must write nothing."""
    untouched = project.fingerprint()
    done = schema(project, "check", *args, code=None)
    assert project.fingerprint() == untouched
    return [problem["kind"] for problem in done.data["problems"]]


@pytest.mark.parametrize(
    ("kind", "file", "text"),
    [
        ("edited", "0005_a.sql", "ALTER TABLE t ADD COLUMN a int; -- reworded"),
        ("out-of-order", "0003_late.sql", "ALTER TABLE t SET TBLPROPERTIES ('late' = 'yes');"),
        ("misnamed", "007_x.py", "pass"),
        ("missing", "0005_a.sql", None),
    ],
)
def test_nothing_runs_past_a_suspect_file_until_it_is_allowed(migrated, kind, file, text):
    if text is None:
        (migrated.root / "migrations" / file).unlink()
    else:
        migrated.write(f"migrations/{file}", text)

    assert problems(migrated) == [kind]
    assert file[:4] in schema(migrated, "check", code=3).error
    assert f"--allow {kind}" in schema(migrated, "migrate", code=1).error
    assert names(migrated, "t") == ["id", "a"]

    assert file[:4] in schema(migrated, "migrate", "--allow", kind).warning
    assert names(migrated, "t") == ["id", "a", "next"]
    assert problems(migrated) == ([kind] if kind in ("misnamed", "missing") else [])


def test_two_files_with_one_number_stop_everything(migrated):
    sql_revision(migrated, "0006_rival", "ALTER TABLE t ADD COLUMN rival int;")

    error = schema(migrated, "migrate", code=1).error

    assert "0006_next.sql" in error and "0006_rival.sql" in error
    assert problems(migrated) == ["duplicate"]
    assert names(migrated, "t") == ["id", "a"]


def test_a_checkout_with_other_line_endings_is_not_edited(migrated):
    for file in (migrated.root / "migrations").iterdir():
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))

    assert problems(migrated) == []


def test_a_change_made_by_hand_is_drift_until_a_revision_is_stamped_for_it(migrated):
    schema(migrated, "migrate")
    migrated.table("t").update_schema().add_column("by_hand", StringType()).commit()
    assert "by_hand" in schema(migrated, "check", code=3).error
    assert problems(migrated) == ["drift"]

    sql_revision(migrated, "0007_by_hand", "ALTER TABLE t ADD COLUMN by_hand string;")
    before = migrated.table("t").metadata_location
    assert versions(schema(migrated, "stamp").data["stamped"]) == ["0007"]

    assert problems(migrated) == []
    assert migrated.table("t").metadata_location == before
    assert history(migrated)["0007"] == "applied"
    assert "stamped" in schema(migrated, "rollback", code=1).error


def test_contracts_are_checked_against_the_tables_after_the_pending_revisions(migrated):
    migrated.configure("migrations:\n  contracts_path: specs\n")
    migrated.write("specs/t.yaml", "columns:\n  - {name: next, type: int, required: true}\n")
    assert problems(migrated) == []

    sql_revision(migrated, "0007_drop", "ALTER TABLE t DROP COLUMN next;")
    assert problems(migrated) == ["contract"]

    sql_revision(migrated, "0007_drop", "ALTER TABLE t DROP COLUMN absent;")
    assert problems(migrated) == ["invalid"]
