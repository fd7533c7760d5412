"""Starts a Spark driver, or reaches a Spark Connect server."""

from __future__ import annotations

import os
import re
import shlex
import tempfile
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

from reble._needs import require_java, require_spark_connect

_ICEBERG_VERSION = "1.12.0"
_CONNECT_RETRIES = 4


_settings_files: list[str] = []


def remove_settings_file() -> None:
    """For an interrupt during the start."""
    for name in _settings_files:
        Path(name).unlink(missing_ok=True)


def connect(url: str, app_name: str, settings: dict[str, str]) -> SparkSession:
    """A new session on the server."""
    require_spark_connect()
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession as RemoteSession

    os.environ["SPARK_CONNECT_MODE_ENABLED"] = "1"
    os.environ.setdefault("SPARK_CONNECT_USER_AGENT", app_name)
    # Models that shared the session of that id would read each other's views.
    session = RemoteSession(connection=re.sub(r";session_id=[^;]*", "", url))
    # By default it waits a quarter of an hour for a server that has gone.
    session.client.set_retry_policies([DefaultPolicy(max_retries=_CONNECT_RETRIES)])
    for key, value in settings.items():
        # The rest belong to the server's start.
        if key.startswith(("spark.sql.", "spark.hadoop.")) and key != "spark.sql.extensions":
            session.conf.set(key, value)
    return session  # type: ignore[return-value, unused-ignore]


def launch(master: str, app_name: str, settings: dict[str, str], stores: list[str]) -> SparkSession:
    require_java()
    settings = {"spark.master": master, "spark.app.name": app_name, **_defaults(master), **settings}
    packages = settings.pop("packages", None)
    if packages is not None:
        settings["spark.jars.packages"] = packages
    elif not settings.keys() & {"spark.jars", "spark.jars.packages"}:
        settings["spark.jars.packages"] = ",".join(_packages(stores))
    # PySpark's builder would put each setting, and so each secret, among Java's arguments.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".properties") as file:
        _settings_files.append(file.name)
        file.writelines(
            f"{_escaped(key)}={_escaped(value)}\n" for key, value in settings.items() if value
        )
        file.flush()
        os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join(
            [
                "--properties-file",
                file.name,
                "--load-spark-defaults",
                "--name",
                app_name,
                "pyspark-shell",
            ]
        )
        os.environ["SPARK_SUBMIT_OPTS"] = (
            os.environ.get("SPARK_SUBMIT_OPTS", "") + f" -Dderby.stream.error.file={os.devnull}"
        )
        return SparkSession(pyspark.SparkContext())


def _defaults(master: str) -> dict[str, str]:
    quiet = {"spark.ui.showConsoleProgress": "false"}
    if not master.startswith("local"):
        return quiet
    # Nothing outside this machine has to reach a local driver.
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    return quiet | {"spark.ui.enabled": "false"}


def _packages(stores: list[str]) -> list[str]:
    spark = ".".join(pyspark.__version__.split(".")[:2])
    names = [f"spark-runtime-{spark}_2.13", *(f"{store}-bundle" for store in stores)]
    return [f"org.apache.iceberg:iceberg-{name}:{_ICEBERG_VERSION}" for name in names]


def _escaped(text: str) -> str:
    """For a Java properties file."""
    return text.translate({ord(c): f"\\u{ord(c):04x}" for c in "\\\n\r =:#!"})
