"""S3 Tables answers a listing with 405. Here a proxy in front of MinIO does."""

from math import inf

import pyarrow as pa
import pytest
from mocks import s3_error
from proxy import Fault


@pytest.fixture
def backend():
    return "sqlite-s3"


def test_no_write_lists_a_folder_or_leaves_a_draft(project, storage_proxy):
    small_files = {"write.target-file-size-bytes": "10"}
    project.create("split", pa.schema({"id": pa.int64()}), properties=small_files)
    listing = Fault(
        lambda request: "list-type" in request.query, s3_error(405, "MethodNotAllowed"), inf
    )
    stored = set()

    def track(request, forward):
        if request.path.endswith(".parquet"):
            {"PUT": stored.add, "DELETE": stored.discard}.get(request.method, str)(request.path)
        return forward(request)

    storage_proxy.layers = [listing, track]
    project.write("a.csv", "id,region\n2,eu\n1,eu\n3,us\n")
    project.model("ordered", "select * from raw", partition_by="region", sort_by="id")
    project.model("nothing", "select * from raw where false")

    project.reble("load", "raw", "a.csv", "--partition-by", "region")
    project.reble("load", "split", project.write("b.csv", "id\n1111\n2222\n3333\n"))
    project.publish()

    assert listing.count == 0
    assert project.rows("raw") == project.rows("ordered") == [(1, "eu"), (2, "eu"), (3, "us")]
    assert project.values("split") == [1111, 2222, 3333]
    tables = ("raw", "split", "ordered")
    assert len(stored) == sum(len(project.table(name).scan().plan_files()) for name in tables)


def test_rows_that_fill_several_files_are_uploaded_once(project, storage_proxy):
    size = {"write.target-file-size-bytes": "2000000"}
    project.create("large", pa.schema({"id": pa.int64(), "noise": pa.int64()}), properties=size)
    project.model("large", "select id, (hash(id) >> 1)::bigint as noise from range(700000) t(id)")
    uploaded = set()

    def track(request, forward):
        if request.method == "PUT" and request.path.endswith(".parquet"):
            uploaded.add(request.path)
        return forward(request)

    storage_proxy.layers = [track]
    project.publish("--models", "large")

    assert len(uploaded) == len(project.table("large").scan().plan_files()) > 1
    assert project.table("large").scan().to_arrow()["id"].to_pylist() == list(range(700000))
