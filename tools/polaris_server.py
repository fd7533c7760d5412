"""Starts a given Apache Polaris on loopback, with the keys of the tests' MinIO."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from servers import ACCESS_KEY, HOST, QUICK_JAVA, SECRET_KEY, Process, accepts, free_ports, url
from services import recent_jdk

JAVA_VERSION = 21
ROOT_CREDENTIAL = "root:polaris-secret-key"


def settings(port: int, management_port: int) -> dict[str, object]:
    return {
        "quarkus.http.host": HOST,
        "quarkus.http.port": port,
        "quarkus.management.host": HOST,
        "quarkus.management.port": management_port,
        "quarkus.http.access-log.enabled": "false",
        "quarkus.otel.sdk.disabled": "true",
        "polaris.bootstrap.credentials": "POLARIS," + ROOT_CREDENTIAL.replace(":", ","),
    }


@contextmanager
def running_polaris(jar: Path) -> Iterator[str]:
    """The address of a server that keeps its catalogs in memory. `jar` is its quarkus-run.jar."""
    java = recent_jdk(JAVA_VERSION) / "bin/java"
    port, management_port = free_ports(2)
    keys = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}
    with tempfile.TemporaryDirectory(prefix="reble-polaris-") as folder:
        command = [str(java), *QUICK_JAVA, "-Xmx1g", f"-Djava.io.tmpdir={folder}"]
        command += [f"-D{key}={value}" for key, value in settings(port, management_port).items()]
        command += ["-jar", str(jar.resolve())]
        server = Process("polaris", Path(folder), command, lambda: accepts(port), keys)
        try:
            server.wait_until_ready()
            yield url(port)
        finally:
            server.stop()
