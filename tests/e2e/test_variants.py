"""Variants in loads, copies, histories and unit tests, where equal is not always the same."""

import pytest

JSON_NULL = r"variant_bytes_to_variant('\x01\x00\x00\x00'::blob)"


def load(project, table: str, rows: str, *options, **outcome):
    sql = f"from (values {rows}) t(id, v)"
    project.reble("query", sql, "--output", project.root / "rows.parquet")
    return project.reble("load", table, "rows.parquet", *options, **outcome)


def texts(project, table: str) -> list:
    return [row[0] for row in project.query(f"select v::json::text from {table} order by id, 1")]


def test_an_upsert_replaces_a_variant_by_an_equal_one(project):
    load(project, "raw", "(1, 1::variant), (2, 2::variant)")

    load(project, "raw", "(1, 1.00::variant)", "--mode", "upsert", "--key", "id")

    assert texts(project, "raw") == ["1.00", "2"]


def test_a_history_sees_a_variant_become_an_equal_one(project):
    load(project, "raw", "(1, 1::variant), (2, {'a': 1, 'b': 2}::variant)")
    project.model("past", "from raw", kind="history", key="id")
    project.publish()
    load(project, "raw", "(1, 1.00::variant), (2, {'b': 2, 'a': 1}::variant)", "--mode", "replace")

    project.publish("--refresh")

    assert texts(project, "past") == ["1", "1.00", '{"a":1,"b":2}']


def test_a_copy_does_not_turn_a_bystanders_json_null_into_sqls(project):
    project.model("target", f"from (values (1, {JSON_NULL}), (2, 2::variant)) t(id, v)")
    project.publish()
    (project.root / "models/target.sql").unlink()
    load(project, "changes", "(2, 3::variant)")
    upsert = ["--write-mode", "upsert", "--upsert-keys", "id"]

    assert "JSON's null" in project.reble("copy", "changes", "target", *upsert, code=1).error
    assert texts(project, "target") == [None, "2"]


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", 'id,v\n2,"{""a"":1}"\n'), ("a.jsonl", '{"id":2,"v":{"a":1}}')]
)
def test_text_is_not_guessed_into_a_variant(project, name, content):
    load(project, "raw", "(1, 1::variant)")

    error = project.reble("load", "raw", project.write(name, content), code=1).error

    assert "column v" in error and "::json::variant" in error
    assert texts(project, "raw") == ["1"]


def test_a_unit_test_is_recorded_with_variants_and_can_fail(project):
    load(project, "raw", """(1, '{"a": 1, "b": [1, "x"]}'::json::variant), (2, '12'::variant)""")
    project.model("parts", "select id, v, v.a::int + 1 as next from raw")
    project.reble("run")

    project.reble("test", "--record", "parts")
    project.reble("test")

    project.edit("parts", "id, v,", "id, if(id = 2, 12::variant, v) as v,")
    assert not project.reble("test", code=None)["ok"]
