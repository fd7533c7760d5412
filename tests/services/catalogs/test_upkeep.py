"""Upkeep and copies on MinIO, under each kind of catalog."""

import json
from datetime import datetime, timedelta, timezone

import boto3
import pyarrow as pa
import pytest
from proxy import Proxy
from pyiceberg.catalog import load_catalog
from remote import empty_catalog, properties_of
from servers import ACCESS_KEY, BUCKET, REGION, SECRET_KEY, url
from upkeep import (
    COPY_CASES,
    LONG_AGO,
    ORPHAN_CASES,
    UPKEEP_CASES,
    append_each,
    data_files,
    expire_all,
    maintain,
    names,
    only_the_stray_file_goes,
    snapshots,
    stored,
    tag,
)


@pytest.fixture
def backend():
    return "sqlite-s3"


def minio_client(servers, service: str):
    return boto3.client(
        service,
        endpoint_url=url(servers.s3),
        region_name=REGION,
        aws_access_key_id=ACCESS_KEY,
        aws_secret_access_key=SECRET_KEY,
    )


@pytest.fixture(scope="module")
def plant(servers):
    client = minio_client(servers, "s3")
    # The header with which MinIO's own mirroring keeps an object's time.
    headers = {}
    client.meta.events.register(
        "before-call.s3.PutObject", lambda params, **_: params["headers"].update(headers)
    )

    def put(location: str, seconds_ago: float) -> None:
        then = datetime.now(timezone.utc) - timedelta(seconds=seconds_ago)
        headers["x-minio-source-mtime"] = then.isoformat()
        client.put_object(Bucket=BUCKET, Key=location.split("/", 3)[3], Body=b"debris")

    return put


@pytest.mark.parametrize("case", COPY_CASES + UPKEEP_CASES)
def test_no_row_is_lost_or_brought_back(project, case):
    case(project)


def test_only_the_stray_file_goes_however_live_paths_are_spelt(project, plant):
    only_the_stray_file_goes(project, plant, ["s3://", "s3a://", "s3n://"])


@pytest.mark.parametrize("case", ORPHAN_CASES)
def test_a_sweep_deletes_nothing_of_which_it_is_unsure(project, plant, case):
    case(project, plant)


@pytest.mark.parametrize("backend", ["rest", "rest-no-transactions", "postgres", "glue"])
def test_a_night_of_upkeep_under_an_open_branch(project, plant, tmp_path):
    # The usual folder has the files of earlier tests' tables, which would stop the sweep.
    schema = pa.schema({"id": pa.int64(), "amount": pa.int64()})
    project.create("raw_orders", schema, location=f"s3://{BUCKET}/{tmp_path.name}/raw_orders")
    project.open_shop()
    project.publish()
    (first,) = snapshots(project, "raw_orders")
    tag(project, "raw_orders", first, "aged", max_ref_age_ms=1)
    project.append("raw_orders", id=[4], amount=[40])
    project.publish("--refresh")
    project.edit("orders", "> 10", "> 0")
    project.reble("run")
    plant(f"{project.table('raw_orders').location()}/data/stray.parquet", LONG_AGO)

    assert maintain(project, "health", "raw_orders")["total_files"] == 2
    project.reble("maintain", "compact")
    project.reble("maintain", "expire", "--older-than", "0")
    swept = maintain(project, "orphans", "raw_orders", "--delete")

    assert names(swept["orphan_paths"]) == {"stray.parquet"}
    assert first not in snapshots(project, "raw_orders")
    project.reble("promote", "--ff-only")
    assert project.values("totals") == [100]
    expire_all(project, "raw_orders", "--revert-window", "0")
    (file,) = data_files(project, "raw_orders")
    assert stored(project, "raw_orders", "data") == names([file])
    assert project.values("raw_orders") == [1, 2, 3, 4]
    assert project.publish("--refresh").ran == set()


@pytest.mark.parametrize(
    ("backend", "far_backend"), [("glue", "rest"), ("rest", "postgres"), ("postgres", "glue")]
)
def test_a_copy_across_catalogs_reaches_each_store_by_its_own_endpoint_and_keys(
    project, storage_proxy, far_backend, servers, cleanup, tmp_path
):
    empty_catalog(far_backend, servers)
    properties = properties_of(far_backend, servers, tmp_path)
    far = cleanup.enter_context(load_catalog("far", **properties))
    far_proxy = cleanup.enter_context(Proxy(url(servers.s3)))
    keys = minio_client(servers, "sts").assume_role(
        RoleArn="arn:minio:iam:::role/unused", RoleSessionName="far"
    )["Credentials"]
    properties |= {
        "s3.endpoint": far_proxy.url,
        "s3.access-key-id": keys["AccessKeyId"],
        "s3.secret-access-key": keys["SecretAccessKey"],
        "s3.session-token": keys["SessionToken"],
    }
    (project.home / ".pyiceberg.yaml").write_text(json.dumps({"catalog": {"far": properties}}))
    append_each(project, "t", [1, 2], [3])
    across = ["--dst-catalog-name", "far", "--batch-rows", "2", "--verify", "exact"]

    project.reble("copy", "t", "archive.t", *across)
    project.table("t").delete("id = 1")
    append_each(project, "t", [4])
    project.reble(
        "copy", "t", "archive.t", *across, "--write-mode", "upsert", "--upsert-keys", "id"
    )

    copied = far.load_table("archive.t")
    assert sorted(copied.scan().to_arrow()["id"].to_pylist()) == [1, 2, 3, 4]
    assert (set(copied.refs()), project.has_table("archive.t")) == ({"main"}, False)
    assert {request.method for request in storage_proxy.requests} <= {"GET", "HEAD"}
    for proxy, table, key in [
        (storage_proxy, project.table("t"), ACCESS_KEY),
        (far_proxy, copied, keys["AccessKeyId"]),
    ]:
        folder = table.location().removeprefix("s3:/")
        assert proxy.requests
        for request in proxy.requests:
            assert request.path.startswith(folder)
            assert f"Credential={key}/" in request.headers["authorization"]
