"""Installs and starts a Nessie server on loopback, with its warehouse in the tests' MinIO."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from servers import (
    ACCESS_KEY,
    BUCKET,
    HOST,
    QUICK_JAVA,
    REGION,
    SECRET_KEY,
    Process,
    accepts,
    free_ports,
    url,
)
from services import java_variables, maven, recent_jdk
from toolchain import ensure

SERVER = "org.projectnessie.nessie:nessie-quarkus:0.108.8:jar:runner"
JAVA_VERSION = 21


def nessie_jar() -> Path:
    def fetch(folder: Path) -> None:
        options = [f"-Dartifact={SERVER}", f"-DoutputDirectory={folder}"]
        maven("copy", *options, variables=java_variables())

    return next(ensure("nessie", SERVER, fetch).glob("*.jar"))


def install_nessie() -> tuple[Path, Path]:
    return recent_jdk(JAVA_VERSION) / "bin/java", nessie_jar()


def settings(port: int, management_port: int, s3_port: int) -> dict[str, object]:
    s3 = "nessie.catalog.service.s3.default-options"
    return {
        "quarkus.http.host": HOST,
        "quarkus.http.port": port,
        "quarkus.management.host": HOST,
        "quarkus.management.port": management_port,
        "quarkus.http.access-log.enabled": "false",
        "quarkus.otel.sdk.disabled": "true",
        "nessie.catalog.default-warehouse": "lake",
        "nessie.catalog.warehouses.lake.location": f"s3://{BUCKET}/nessie",
        f"{s3}.endpoint": url(s3_port),
        f"{s3}.region": REGION,
        f"{s3}.path-style-access": "true",
        f"{s3}.access-key": "urn:nessie-secret:quarkus:minio",
        "minio.name": ACCESS_KEY,
        "minio.secret": SECRET_KEY,
        # Clients get keys for one table at a time, from MinIO's own STS.
        f"{s3}.request-signing-enabled": "false",
        f"{s3}.sts-endpoint": url(s3_port),
        f"{s3}.client-iam.enabled": "true",
        f"{s3}.client-iam.assume-role": "arn:minio:iam:::role/unused",
        f"{s3}.client-iam.role-session-name": "nessie",
    }


@contextmanager
def running_nessie(s3_port: int) -> Iterator[str]:
    """The address of a server that keeps its commits in memory."""
    java, jar = install_nessie()
    port, management_port = free_ports(2)
    with tempfile.TemporaryDirectory(prefix="reble-nessie-") as folder:
        command = [str(java), *QUICK_JAVA, "-Xmx1g", f"-Djava.io.tmpdir={folder}"]
        command += [f"-D{k}={v}" for k, v in settings(port, management_port, s3_port).items()]
        command += ["-jar", str(jar)]
        server = Process("nessie", Path(folder), command, lambda: accepts(port))
        try:
            server.wait_until_ready()
            yield url(port)
        finally:
            server.stop()
