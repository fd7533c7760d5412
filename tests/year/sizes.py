"""How much the warehouse holds, other than rows."""

from collections import defaultdict

import boto3
from servers import ACCESS_KEY, BUCKET, REGION, SECRET_KEY, url

from year.lake import Lake

Files = list[tuple[str, int]]
NEWEST = "bytes of metadata.json"


def warehouse_sizes(lake: Lake, revisions: int) -> dict[str, dict[str, float]]:
    """The greatest of each namespace's tables.

    A sum would rise for as long as the tables that seldom change are filling their histories.
    """
    sizes: dict[str, dict[str, float]] = defaultdict(dict)
    for (space, table), files in _files_by_table(lake).items():
        if space == "_iceberg_ops":
            # Each revision is on record for good, and adds to these tables' short histories.
            whole = _table_sizes(files)
            sizes[f"{table} of revisions, for each"] = {
                measure: whole[measure] / revisions for measure in (NEWEST, "metadata files")
            }
            continue
        own = sizes[f"{space}.{table}" if table == "_reble_state" else f"largest of {space}"]
        for measure, value in _table_sizes(files).items():
            own[measure] = max(own.get(measure, 0), value)
    return sizes


def files_of_tables(lake: Lake) -> list[int]:
    """How many each table has."""
    return [len(files) for files in _files_by_table(lake).values()]


def _table_sizes(files: Files) -> dict[str, int]:
    metadata = [size for path, size in files if path.startswith("metadata/")]
    # Their names start with their version.
    _, newest = max((file for file in files if file[0].endswith(".json")), default=("", 0))
    return {
        NEWEST: newest,
        "metadata files": len(metadata),
        "metadata bytes": sum(metadata),
        "data files": len(files) - len(metadata),
    }


def _files_by_table(lake: Lake) -> dict[tuple[str, str], Files]:
    store = boto3.client(
        "s3",
        endpoint_url=url(lake.ports.s3),
        region_name=REGION,
        aws_access_key_id=ACCESS_KEY,
        aws_secret_access_key=SECRET_KEY,
    )
    tables: dict[tuple[str, str], Files] = defaultdict(list)
    for page in store.get_paginator("list_objects_v2").paginate(Bucket=BUCKET):
        for file in page["Contents"]:
            _, space, table, path = file["Key"].split("/", 3)
            tables[space, table].append((path, file["Size"]))
    return tables
