"""The servers, and the two other engines that use them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import servers
import spark_servers
from pyiceberg.catalog import load_catalog
from pyspark.sql import SparkSession

from bench.proxies import serving
from year.clock import Clock
from year.traffic import Traffic

EXTENSIONS = "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"


class Lake:
    def __init__(self, folder: Path, ports: servers.Servers, clock: Clock, cleanup: ExitStack):
        self.folder, self.ports, self.clock, self._cleanup = folder, ports, clock, cleanup
        self.catalog = load_catalog("reble", **ports.catalogs()["rest"])
        self.traffic = Traffic(ports.rest, ports.s3)
        cleanup.enter_context(serving([self.traffic.catalog, self.traffic.storage]))

    def read(self, table: str) -> pa.Table:
        return self.catalog.load_table(table).scan().to_arrow()

    @cached_property
    def spark(self) -> SparkSession:
        catalog = self.ports.catalogs()["rest"] | {
            "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
            "s3.path-style-access": "true",
            "cache-enabled": "false",
            "rest-metrics-reporting-enabled": "false",
        }
        settings = spark_servers.settings() | {
            "spark.driver.bindAddress": servers.HOST,
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "ERROR",
            "spark.local.dir": str(self.folder.parent / "spark"),
            "spark.sql.warehouse.dir": str(self.folder.parent / "spark"),
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.extensions": EXTENSIONS,
            # Days pass between two heartbeats.
            "spark.storage.blockManagerHeartbeatTimeoutMs": "3650d",
            "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
            **{f"spark.sql.catalog.lake.{key}": value for key, value in catalog.items()},
        }
        with patch.dict(os.environ, spark_servers.variables() | self.clock.variables()):
            session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        java = session.sparkContext._gateway.proc
        self._cleanup.callback(java.wait)
        self._cleanup.callback(java.kill)
        self._cleanup.callback(session.stop)
        return session


@contextmanager
def open_lake(folder: Path) -> Iterator[Lake]:
    """With the tables that `folder` has from an earlier run, if any."""
    folder.mkdir(parents=True, exist_ok=True)
    clock = Clock(folder / "clock")
    ports = servers.Servers(*servers.free_ports(5))
    with ExitStack() as cleanup:
        minio = servers.start_minio(ports, folder)
        cleanup.callback(minio.stop)
        # Java refuses to commit to a table whose snapshots are dated ahead of its own clock.
        rest = servers.start_rest(ports, folder, variables=clock.variables())
        cleanup.callback(rest.stop)
        minio.wait_until_ready()
        rest.wait_until_ready()
        cleanup.enter_context(patch("pyiceberg.table.snapshots.time", clock))
        yield Lake(folder, ports, clock, cleanup)
