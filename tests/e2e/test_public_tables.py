"""Tables that Spark, Flink and Impala wrote for other projects' tests give their known rows."""

import json
from pathlib import Path

import fastavro
import pytest
from public_tables import ABSENT, EXPECTED, register_copy, without_prefix

if not EXPECTED:
    pytest.skip(ABSENT, allow_module_level=True)


def make_relative(file: Path, prefix: str) -> None:
    with file.open("rb") as stream:
        reader = fastavro.reader(stream)
        records = without_prefix(list(reader), prefix)
    schema = json.loads(reader.metadata["avro.schema"])
    with file.open("wb") as stream:
        fastavro.writer(stream, schema, records, reader.codec, metadata=reader.metadata)


def register(project, name: str) -> Path:
    return register_copy(project, name, make_relative)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_public_table_gives_its_expected_rows(project, name):
    register(project, name)

    for check in EXPECTED[name]["checks"]:
        reply = project.reble("query", "--branch", "main", check["sql"])
        assert reply.data["rows"] == check["rows"], check["sql"]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_copies_a_public_table_exactly(project, name):
    register(project, name)
    project.model("copied", "select * from t")
    project.publish()

    for check in EXPECTED[name]["checks"]:
        sql = f"with t as (from copied) {check['sql']}"
        assert [list(row) for row in project.query(sql)] == check["rows"], check["sql"]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("spark_v3_deletion_vectors", "data/*.puffin"),
        ("equality_delete_nulls", "data/delete-*"),
        ("spark_v2_position_deletes", "data/*-deletes.parquet"),
    ],
    ids=["deletion vector", "equality", "position"],
)
@pytest.mark.parametrize("damage", ["missing", "truncated", "garbage"])
def test_a_damaged_delete_file_is_named_and_never_ignored(project, name, pattern, damage):
    files = list(register(project, name).glob(pattern))
    for file in files:
        if damage == "missing":
            file.unlink()
        else:
            content = file.read_bytes()
            file.write_bytes(content[:20] if damage == "truncated" else content[::-1])

    error = project.reble("query", "select count(*) from t", code=1).error

    assert any(file.name in error for file in files), error


def test_a_deletion_vector_with_one_wrong_byte_is_refused(project):
    (file,) = register(project, "spark_v3_deletion_vectors").glob("data/*.puffin")
    content = bytearray(file.read_bytes())
    start = content.index(bytes.fromhex("d1d33964"))
    length = int.from_bytes(content[start - 4 : start], "big")
    content[start + length - 2] ^= 1  # The last deleted position.
    file.write_bytes(content)

    assert file.name in project.reble("query", "from t", code=1).error
