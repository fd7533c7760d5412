"""What each feature needs of this Python. The workers ask before they start, and `doctor` ahead."""

from __future__ import annotations

import json
import os
import shutil
import socket
import sys
from importlib.metadata import version

from reble._bridge import Message
from reble._engines.failure import Failure, require
from reble.errors import EXIT_CONFIG

_PARENT_DESCRIPTOR = 3
_TESTED_DBT_VERSIONS = ("1.10.", "1.11.")
_CATALOG_DRIVERS = {
    "sqlite": ["sqlalchemy"],
    "postgres": ["sqlalchemy"],
    "glue": ["boto3"],
    "dynamodb": ["boto3"],
    "hive": ["thrift"],
    "bigquery": ["google.cloud.bigquery"],
}


def require_dbt() -> None:
    require("a dbt project", "dbt", "dbt_extractor")
    installed = version("dbt-core")
    if not installed.startswith(_TESTED_DBT_VERSIONS):
        raise Failure(
            f"{sys.executable} has dbt-core {installed}, and reble works with 1.10 and 1.11",
            "run: pip install 'reble-cpp[dbt]', or name another Python in REBLE_PYTHON",
            code=EXIT_CONFIG,
        )


def require_dialect(name: str) -> None:
    require(f"the dialect {name}", "dialects", "sqlglot")


def require_spark() -> None:
    require("the Spark engine", "spark", "pyspark", "sqlglot")


def require_spark_connect() -> None:
    require(
        "Spark Connect", "spark-connect", "grpc", "grpc_status", "pandas", "pyarrow", "zstandard"
    )


def require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(os.path.join(home, "bin", "java") if home else "java"):
        raise Failure(
            f"the Spark engine needs Java, and there is none in {home or 'the PATH'}",
            "install Java 17 or 21, such as the package openjdk-17-jre-headless, or correct "
            "JAVA_HOME",
            code=EXIT_CONFIG,
        )


def _check(request: Message) -> None:
    feature, extra = request["op"], request["extra"]
    if feature == "dbt":
        require_dbt()
    elif feature == "dialect":
        require_dialect(request["name"])
    elif feature == "revisions":
        require("a .py revision", extra, "pyiceberg", "pyarrow")
    elif feature == "catalog":
        require("this catalog", extra, "pyiceberg", "pyarrow", *_CATALOG_DRIVERS.get(extra, []))
    elif extra == "spark-connect":
        require("Spark Connect", extra, "pyspark", "sqlglot")
        require_spark_connect()
    else:
        require_spark()
        require_java()


def main() -> None:
    with socket.socket(fileno=_PARENT_DESCRIPTOR) as parent:
        for line in parent.makefile("rb"):
            request = json.loads(line)
            reply: Message = {"result": f"{sys.executable} has what it needs"}
            try:
                _check(request)
            except Failure as failure:
                reply = {"error": failure.error}
            parent.sendall(json.dumps(reply).encode() + b"\n")
