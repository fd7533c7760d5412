"""Runs real dbt for each line of JSON arguments that it reads, so that dbt is imported once."""

import json
import os
import sys

from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.cli.main import dbtRunner

QUIET = ["--log-level", "none", "--log-level-file", "none", "--no-write-json"]


def describe(result):
    node = result.node
    is_source = node.resource_type == "source"
    return {
        "kind": str(node.resource_type),
        "name": f"{node.source_name}.{node.name}" if is_source else node.name,
        "status": str(result.status),
        "failures": result.failures,
        "message": result.message,
    }


def clock_columns(snapshot):
    renamed = snapshot.config.snapshot_meta_column_names
    names = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")
    return [getattr(renamed, name) or name for name in names]


def summarize(manifest):
    nodes = manifest.nodes.values()
    return {
        "has_tests": bool(manifest.unit_tests) or any(n.resource_type == "test" for n in nodes),
        "has_freshness": any(source.has_freshness for source in manifest.sources.values()),
        "disabled": [versions[0].name for versions in manifest.disabled.values() if versions],
        "snapshots": {
            f"{node.schema}.{node.alias}": clock_columns(node)
            for node in nodes
            if node.resource_type == "snapshot"
        },
    }


def release_database():
    """The adapter keeps the file open, which would lock the harness out."""
    if DuckDBConnectionManager._ENV is not None:
        DuckDBConnectionManager._ENV.close()
    DuckDBConnectionManager.close_all_connections()


def main():
    # Macros may print, so the replies get a stream of their own.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    manifest = None
    for line in sys.stdin:
        arguments = json.loads(line)
        parsing = arguments[0] == "parse"
        done = dbtRunner(None if parsing else manifest).invoke([*arguments, *QUIET])
        release_database()
        if done.exception:
            reply = {"error": str(done.exception)}
        elif parsing:
            manifest = done.result
            reply = summarize(manifest)
        else:
            reply = {"results": [describe(result) for result in done.result.results]}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
