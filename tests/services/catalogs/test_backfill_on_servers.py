"""A backfill where a revision's tables are committed one by one, with its files in a store."""

import pytest
from migrating import migrate, schema


@pytest.mark.parametrize("backend", ["rest", "glue"])
def test_a_table_is_rebuilt_under_its_own_name_and_comes_back(project):
    project.append("t", id=[1, 2, 3], region=["eu", "eu", "us"])
    before = project.rows("t")

    migrate(
        project,
        "0001_rebuild",
        """
        CREATE TABLE fresh PARTITIONED BY (region) AS FROM t;
        MERGE INTO fresh f USING t ON f.id = t.id + 1 WHEN NOT MATCHED BY SOURCE THEN DELETE;
        INSERT OVERWRITE fresh PARTITION (region = 'us') VALUES (9);
        DROP TABLE t;
        ALTER TABLE fresh RENAME TO t;
        """,
    )
    assert project.rows("t") == [(2, "eu"), (9, "us")]
    schema(project, "check")

    schema(project, "rollback")
    assert project.rows("t") == before
