"""Past a limit on SQL or on a table's files, the refusal is clear and takes little memory."""

import gzip
import io
import json
import resource
import zlib
from functools import cache
from pathlib import Path

import fastavro
import pyarrow as pa
import pytest
import zstandard
from harness import TIMEOUT_SECONDS, Reply, cap_memory
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

MIB = 1 << 20
SYNC = b"s" * 16


def capped(project, *args, code, stack=None) -> Reply:
    def set_limits():
        cap_memory(512)
        if stack is not None:
            resource.setrlimit(resource.RLIMIT_STACK, (stack, stack))

    # Each thread's stack counts towards the cap.
    project.configure("engines:\n  duckdb:\n    settings:\n      threads: 2\n")
    process = project.start("--json", *args, preexec_fn=set_limits)
    try:
        output, errors = process.communicate(timeout=TIMEOUT_SECONDS)
    finally:
        process.kill()
    assert process.returncode == code, output + errors
    return Reply(json.loads(output))


def chained_ctes(count: int) -> str:
    steps = "".join(f", c{n + 1} as (from c{n})" for n in range(count))
    return f"with c0 as (select 1 as x){steps} from c{count}"


def scalar_subqueries(count: int) -> str:
    return "select (" * count + "select 1" + ") as x" * count


TOO_MUCH_SQL = {
    "text": (lambda: f"select '{'x' * 4 * MIB}'", 6, "4 MiB"),
    "tokens": (lambda: f"select 1 in ({'1,' * 250_000} 1)", 6, "500,000 tokens"),
    "operators": (lambda: "select 1" + "+1" * 100_000, 6, "nested too deeply"),
    "brackets": (lambda: f"select {'(' * 100_000}1{')' * 100_000}", 6, "nested too deeply"),
    "sources": (lambda: "from (" * 1000 + "select 1" + ")" * 1000, 6, "nested too deeply"),
    "subqueries": (lambda: scalar_subqueries(21), 6, "more than 20 deep"),
    "steps": (lambda: chained_ctes(1100), 1, "nested too deeply"),
    "type": (lambda: f"select null::int{'[]' * 101} as x", 1, "column x: a type is nested"),
}


@pytest.mark.parametrize("case", TOO_MUCH_SQL)
def test_too_much_sql_is_refused_by_its_file(project, case):
    sql, code, says = TOO_MUCH_SQL[case]
    project.model("big", sql())

    error = capped(project, "run", code=code).error

    assert "models/big.sql" in error
    assert says in error
    assert not project.has_table("big")


def test_the_deepest_sql_is_traced_and_built_on_any_thread(project):
    """Without a limit on the stack, the C library gives further threads a small one."""
    stack = resource.getrlimit(resource.RLIMIT_STACK)[1]
    project.model("sources", "select x from (" * 480 + "select 1 as x" + ")" * 480)
    project.model("subqueries", scalar_subqueries(12))
    project.model("steps", chained_ctes(990))
    project.model("more_steps", chained_ctes(990))

    capped(project, "lineage", "sources.x", code=0, stack=stack)
    capped(project, "run", "--change-set", "main", code=0, stack=stack)

    for model in ("sources", "subqueries", "steps", "more_steps"):
        assert project.values(model) == [1]


def avro(value, kind="long") -> bytes:
    output = io.BytesIO()
    fastavro.schemaless_writer(output, kind, value)
    return output.getvalue()


def container(schema, *blocks: tuple[int, bytes], codec="null") -> bytes:
    header = {"avro.schema": json.dumps(schema).encode(), "avro.codec": codec.encode()}
    body = b"".join(avro(count) + avro(data, "bytes") + SYNC for count, data in blocks)
    return b"Obj\x01" + avro(header, {"type": "map", "values": "bytes"}) + SYNC + body


def record(*fields: tuple[int, object]) -> dict:
    return {"type": "record", "fields": [{"field-id": n, "type": kind} for n, kind in fields]}


def array(items, depth=1) -> dict:
    return {"type": "array", "items": items if depth == 1 else array(items, depth - 1)}


def deflated_zeros(mib: int) -> bytes:
    packer = zlib.compressobj(wbits=-15)
    return (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)) * mib + packer.flush()


@cache
def zstd_zeros() -> bytes:
    return zstandard.compress(bytes(MIB))


def long_paths() -> bytes:
    entry = avro("x", "string") + avro(bytes(8 * MIB), "bytes")
    blocks = [(1, zstandard.compress(entry))] * 40
    return container(record((500, "string"), (-1, "bytes")), *blocks, codec="zstandard")


def summaries(item, count: int) -> bytes:
    return container(record((507, array(item))), (1, avro(count) + bytes(count + 1)))


TOO_MUCH_AVRO = {
    "deflate": (lambda: container("int", (1, deflated_zeros(900)), codec="deflate"), "256 MiB"),
    "zstd": (lambda: container("int", (1, zstd_zeros() * 900), codec="zstandard"), "256 MiB"),
    "snappy": (lambda: container("int", (1, avro(1 << 30) + bytes(9)), codec="snappy"), "256 MiB"),
    "blocks": (long_paths, "1000 times its size"),
    "records": (lambda: container("int", *[(1_000_001, b"")] * 2), "2,000,000 records"),
    "string": (lambda: container(record((500, "string")), (1, avro(1 << 60))), "cut short"),
    "list": (lambda: summaries(record((509, "boolean")), 100_001), "100,000 items"),
    "empty items": (lambda: summaries(record(), 9), "hold nothing"),
    "schema depth": (lambda: container(array("int", 33)), "32 levels"),
    "schema size": (lambda: container(record(*[(1, "null")] * 10_000)), "256 KiB"),
}


def local(location: str) -> Path:
    return Path(location.removeprefix("file://"))


def refusal_of(project, file: Path, content: bytes) -> str:
    file.write_bytes(content)
    error = capped(project, "query", "from raw", code=1).error
    assert file.name in error
    return error


@pytest.fixture
def raw(project):
    project.append("raw", id=[1])
    return project.table("raw")


@pytest.mark.parametrize("case", TOO_MUCH_AVRO)
def test_too_much_avro_is_refused_by_its_file(project, raw, case):
    content, says = TOO_MUCH_AVRO[case]

    assert says in refusal_of(project, local(raw.current_snapshot().manifest_list), content())


def add_avro_row(project, columns: list, schema: dict, row: bytes) -> None:
    table = project.create("raw", pa.schema(columns))
    file = project.write("rows.avro", container(schema, (1, row)))
    with table.transaction() as change, change.update_snapshot().fast_append() as append:
        append.append_data_file(
            DataFile.from_args(
                content=DataFileContent.DATA,
                file_path=file.as_uri(),
                file_format=FileFormat.AVRO,
                partition=Record(),
                record_count=1,
                file_size_in_bytes=file.stat().st_size,
            )
        )


def test_a_long_list_in_an_avro_data_file_is_read_whole(project):
    items = list(range(5000))
    row = avro(items, array("long"))
    add_avro_row(project, [("items", pa.list_(pa.int64()))], record((1, array("long"))), row)

    assert project.query("from raw") == [(items,)]


def test_a_small_avro_data_file_cannot_claim_billions_of_items(project):
    row = avro(100_000) * 100_000 + bytes(100_001)
    add_avro_row(project, [("items", pa.list_(pa.int64()))], record((1, array("null"))), row)

    assert "items that hold nothing" in capped(project, "query", "from raw", code=1).error


def test_an_empty_record_in_an_avro_data_file_shifts_no_column(project):
    schema = record((9, record()), (1, "string"), (2, "boolean"))
    row = avro("text", "string") + avro(True, "boolean")
    add_avro_row(project, [("name", pa.string()), ("flag", pa.bool_())], schema, row)

    assert project.query("from raw") == [("text", True)]


def test_too_much_metadata_is_refused_by_its_file(project, raw):
    file = local(raw.metadata_location)
    metadata = json.loads(file.read_text())
    kind = "long"
    for _ in range(101):
        kind = {"type": "list", "element-id": 9, "element": kind}
    metadata["schemas"][0]["fields"][0]["type"] = kind

    assert "100 levels" in refusal_of(project, file, json.dumps(metadata).encode())
    assert "nested" in refusal_of(project, file, b"[" * 1_000_000)
    assert "512 MiB" in refusal_of(project, file, gzip.compress(bytes(MIB)) * 2000)


def test_large_metadata_in_several_gzip_members_is_read_whole(project, raw):
    file = local(raw.metadata_location)
    parts = (b" " * 17 * MIB, file.read_bytes()[:50], file.read_bytes()[50:])
    file.write_bytes(b"".join(gzip.compress(part, 1) for part in parts) + bytes(8))

    assert project.query("from raw") == [(1,)]


def test_every_member_of_a_gzip_file_is_loaded_or_none(project):
    members = gzip.compress(b"id\n1\n") + gzip.compress(b"2\n")
    project.write("cut.csv.gz", members[:-3])
    project.write("rows.csv.gz", members)

    assert "cut short" in project.reble("load", "rows", "cut.csv.gz", code=1).error
    project.reble("load", "rows", "rows.csv.gz")

    assert project.values("rows") == [1, 2]
