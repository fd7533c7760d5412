import pytest

from iceberg_ops.history import ConcurrentMigrationError, MigrationHistory


def test_reading_creates_nothing(catalog):
    assert MigrationHistory(catalog).get_all("sales") == []
    assert catalog.list_namespaces() == [("sales",)]


def test_each_version_keeps_its_latest_row(catalog, revisions):
    history = MigrationHistory(catalog)
    history.record_failed("0003", "sales", "third", "x" * 3000)
    assert history.get_applied_versions("sales") == set()
    history.record_applied("0002", "sales", "second")
    history.record_rolled_back("0002", "sales", "second")
    history.record_applied("0001", "sales", "first")
    assert revisions.states() == {"0001": "applied", "0002": "rolled_back", "0003": "failed"}
    assert history.get_all("sales") == [row for _, row in sorted(revisions.history().items())]
    assert history.get_all("sales")[2]["error"] == "x" * 2000
    assert history.get_applied_versions("sales") == {"0001"}
    assert history.get_applied_versions("other") == set()


def test_a_row_written_since_the_last_read_is_not_overwritten(catalog, revisions):
    ours, theirs = MigrationHistory(catalog), MigrationHistory(catalog)
    ours.get_all("sales")
    theirs.record_applied("0001", "sales", "first")
    ours.record_applied("0002", "sales", "second")
    with pytest.raises(ConcurrentMigrationError):
        ours.record_failed("0001", "sales", "first", "late")
    assert revisions.states() == {"0001": "applied", "0002": "applied"}
    ours.get_all("sales")
    ours.record_rolled_back("0001", "sales", "first")
    assert revisions.states()["0001"] == "rolled_back"
