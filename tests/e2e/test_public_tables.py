"""Tables that Spark, Flink and Impala wrote for other projects' tests give their known rows."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import fastavro
import pytest
from harness import ROOT

TABLES = ROOT.parent / "shared/tables"
if not TABLES.is_dir():
    pytest.skip(f"the public tables are not at {TABLES}", allow_module_level=True)

EXPECTED = {entry["name"]: entry for entry in json.loads((TABLES / "expected.json").read_text())}


def without_prefix(value, prefix: str):
    """A metadata or manifest record, with its paths made relative."""
    match value:
        case dict():
            return {key: without_prefix(item, prefix) for key, item in value.items()}
        case list():
            return [without_prefix(item, prefix) for item in value]
        case str():
            return value.removeprefix(prefix)
    return value


def make_relative(metadata: Path, prefix: str) -> None:
    """Enough for tables with no position delete files, which would hold paths too."""
    metadata.write_text(json.dumps(without_prefix(json.loads(metadata.read_text()), prefix)))
    for file in metadata.parent.glob("*.avro"):
        with file.open("rb") as stream:
            reader = fastavro.reader(stream)
            records = without_prefix(list(reader), prefix)
        schema = json.loads(reader.metadata["avro.schema"])
        with file.open("wb") as stream:
            fastavro.writer(stream, schema, records, reader.codec, metadata=reader.metadata)


def register(project, name: str) -> Path:
    """Copy a table to where its relative paths lead from the project, and call it `t`."""
    entry = EXPECTED[name]
    metadata = project.root / entry["metadata"]
    # A table's data files may lie outside its own folder, in the sample that it belongs to.
    source = TABLES.joinpath(*Path(entry["metadata"]).parents[1].parts[:3])
    for file in filter(Path.is_file, source.rglob("*")):
        copy = project.root / file.relative_to(TABLES)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    if "strip_prefix" in entry:
        make_relative(metadata, entry["strip_prefix"])
    # PyIceberg's register_table would have to parse the metadata, and cannot for all of these.
    project.catalog.create_namespace("default")
    with closing(sqlite3.connect(project.catalog_file)) as database, database:
        database.execute(
            "insert into iceberg_tables values ('reble', 'default', 't', ?, null)", [str(metadata)]
        )
    return metadata.parents[1]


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
