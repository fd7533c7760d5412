"""The operations that the core asks of its one Spark application.

Several run at once, but only one in each session. The core names a session by a number.
"""

from __future__ import annotations

import os
import re
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import SparkSession

from reble._bridge import Message
from reble._engines import dialects, spark_start
from reble._engines.failure import Failure
from reble._engines.spark_rows import as_json
from reble.errors import EXIT_CONFIG, EXIT_LINEAGE

_SECRET_KEY = re.compile(r"secret|password|token|access.?key|credential$", re.IGNORECASE)
_SHORTEST_SECRET = 6
_MAX_MESSAGE = 600
_STOP_SECONDS = 30

# A catalog in the driver's memory. Derby comes with Spark, so it needs no further jar.
_CATALOG = {
    "type": "jdbc",
    "uri": "jdbc:derby:memory:reble;create=true",
    "warehouse": "unused",
    "clients": "1",
    "io-impl": "org.apache.iceberg.io.ResolvingFileIO",
    "metrics-reporter-impl": "org.apache.iceberg.metrics.InMemoryMetricsReporter",
}


class Spark:
    def __init__(self, translating: threading.Lock) -> None:
        self._translating = translating
        self._open: Callable[[], SparkSession] | None = None
        self._sessions: dict[int, SparkSession] = {}
        self._catalogs: dict[str, str] = {}
        self._setting_up = threading.Lock()
        self._is_remote = False
        self._secrets: frozenset[str] = frozenset()
        self._log = ""

    def start(
        self,
        master: str,
        app_name: str,
        settings: dict[str, str],
        stores: list[str],
        dialect: str,
        log: str,
    ) -> None:
        self._note_secrets(settings | dict(re.findall(r";([\w-]+)=([^;]*)", master)))
        self._send_output_to(Path(log))
        # PySpark hands out timestamps in the machine's zone.
        os.environ["TZ"] = "UTC"
        time.tzset()
        own = {
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.decimalOperations.allowPrecisionLoss": str(dialect != "duckdb").lower(),
            "spark.sql.ansi.enabled": "true",
            "spark.sql.variable.substitute": "false",
        }
        self._is_remote = master.startswith("sc://")
        try:
            if self._is_remote:
                self._open = partial(spark_start.connect, master, app_name, own | settings)
                self._sessions[0] = self._open()
            else:
                self._sessions[0] = spark_start.launch(master, app_name, own | settings, stores)
                self._open = self._sessions[0].newSession
                self._warm_up()
        except Failure:
            raise
        except Exception as error:
            raise Failure(
                f"cannot start Spark at {master.partition(';')[0]}: {self.explain(error)}",
                f"check engines.spark in reble.yml, and see {log}",
                code=EXIT_CONFIG,
            ) from None

    def add_catalog(self, name: str, properties: dict[str, str]) -> None:
        self._note_secrets(properties)
        prefix = f"spark.sql.catalog.{name}"
        settings = {prefix: "org.apache.iceberg.spark.SparkCatalog"} | {
            f"{prefix}.{key}": value for key, value in (_CATALOG | properties).items()
        }
        with self._setting_up:
            self._catalogs |= settings
            for session in self._sessions.values():
                _configure(session, settings)

    def view(self, session: int, name: str, sql: str) -> None:
        self._session(session).sql(sql).createOrReplaceTempView(name)

    def stage(
        self, session: int, name: str, sql: str, dialect: str, views: list[Message]
    ) -> Message:
        """Makes a view of a user's query, with the columns c0, c1, …, and returns its schema."""
        with self._translating:
            text, untested = dialects.for_spark(sql, dialect, views)
        try:
            frame = self._session(session).sql(text)
            schema = frame.schema
        except (AnalysisException, ParseException) as error:
            raise self._refusal(
                error, is_translated=not dialect.startswith(("spark", "databricks"))
            ) from None
        frame.toDF(*(f"c{i}" for i in range(len(schema)))).createOrReplaceTempView(name)
        return {"schema": schema.jsonValue(), "untested": untested}

    def drop_views(self, session: int, names: list[str]) -> None:
        for name in names:
            self._session(session).catalog.dropTempView(name)

    def sql(self, session: int, sql: str) -> list[list[Any]]:
        frame = self._session(session).sql(sql)
        rows = frame.collect()
        kinds = [field.dataType for field in frame.schema] if rows else []
        return [[as_json(*pair) for pair in zip(row, kinds, strict=True)] for row in rows]

    def cancel(self) -> bool:
        """Whether there may be a job that is worth waiting for."""
        with suppress(Exception):
            if self._is_remote:
                for session in list(self._sessions.values()):
                    session.interruptAll()
            else:
                self._sessions[0].sparkContext.cancelAllJobs()
            return True
        return False

    def stop(self) -> None:
        spark_start.remove_settings_file()
        with suppress(Exception):
            if self._is_remote:
                for session in list(self._sessions.values()):
                    session.stop()
                return
            java = self._sessions[0].sparkContext._gateway.proc  # type: ignore[union-attr, unused-ignore]
            self._sessions[0].stop()
            java.stdin.close()  # Its signal to exit.
            java.wait(_STOP_SECONDS)

    def explain(self, error: Exception) -> Failure:
        if type(error).__name__ in ("Py4JNetworkError", "Py4JError", "ConnectionRefusedError"):
            return Failure("the Spark driver was lost", f"see {self._log}, and run again")
        with suppress(Exception):
            print(self.redact("".join(traceback.format_exception(error))), flush=True)
        text = str(getattr(error, "java_exception", None) or error)
        if "ClassNotFoundException: org.apache.iceberg" in text or "plugin class" in text:
            return Failure(
                "Spark does not have Iceberg's jars",
                "add iceberg-spark-runtime, and for S3 iceberg-aws-bundle, to its packages",
                code=EXIT_CONFIG,
            )
        if "RETRIES_EXCEEDED" in text or "StatusCode.UNAVAILABLE" in text:
            return Failure(
                "the Spark Connect server does not answer",
                "check engines.spark.master",
                code=EXIT_CONFIG,
            )
        return Failure(_first_sentences(self.redact(text)), f"see {self._log}")

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def _session(self, number: int) -> SparkSession:
        with self._setting_up:
            if number not in self._sessions:
                assert self._open is not None
                session = self._open()
                _configure(session, self._catalogs)
                self._sessions[number] = session
            return self._sessions[number]

    def _warm_up(self) -> None:
        """Derby and Spark's SQL layer each load for a second or more, on one core."""
        java: Any = self._sessions[0].sparkContext._jvm
        with ThreadPoolExecutor(1) as beside:
            # If this fails, so does the first use of the catalog, with a better message.
            beside.submit(
                lambda: java.java.sql.DriverManager.getConnection(_CATALOG["uri"]).close()
            )
            self._sessions[0].sql("SELECT 1")

    def _refusal(self, error: Exception, is_translated: bool) -> Failure:
        text = _first_sentences(self.redact(str(error)))
        if not is_translated:
            place = re.search(r"line (\d+),? pos", str(error))
            return Failure(text, line=int(place[1]) if place else 0)
        if isinstance(error, ParseException) or re.match(
            r"\[(UNRESOLV\w+_(ROUTINE|FUNCTION)|UNSUPPORTED)", text
        ):
            return Failure(
                f"cannot be translated for Spark: {text}",
                "write that part another way, or add '-- engine: duckdb'",
                code=EXIT_LINEAGE,
            )
        return Failure(
            f"as translated for Spark: {text}", "if DuckDB runs it, add '-- engine: duckdb'"
        )

    def _note_secrets(self, settings: dict[str, str]) -> None:
        self._secrets |= {
            value
            for key, value in settings.items()
            if _SECRET_KEY.search(key) and len(value) >= _SHORTEST_SECRET
        }

    def _send_output_to(self, log: Path) -> None:
        """Java inherits both streams, and writes a great deal."""
        self._log = str(log)
        with suppress(OSError):
            log.parent.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
            for stream in (1, 2):
                os.dup2(descriptor, stream)


def _configure(session: SparkSession, settings: dict[str, str]) -> None:
    for key, value in settings.items():
        session.conf.set(key, value)


def _first_sentences(text: str) -> str:
    """Without the plan, the position and the stack that follow."""
    return re.split(r"\n|;? ?SQLSTATE|; line \d+", text.strip())[0][:_MAX_MESSAGE].strip()
