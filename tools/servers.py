#!/usr/bin/env python3
"""Starts MinIO, PostgreSQL, Apache Iceberg's REST server and moto's Glue on loopback.

Run by itself, it prints a `warehouse.catalog` block for each catalog and waits for Ctrl-C.
"""

from __future__ import annotations

import os
import pwd
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from services import POSTGRES_PACKAGE, java_variables, rest_server_classpath, server_programs
from toolchain import PROJECT, install_conda, python_environment

HOST = "127.0.0.1"
CLOSED = f"{HOST}:9"
REGION = "us-east-1"
BUCKET = "lake"
ACCESS_KEY = "minio-access-key"
SECRET_KEY = "minio-secret-key"
POSTGRES_USER = "reble"
POSTGRES_PASSWORD = "postgres-password"
_OWN_PORTS = range(21000, 32000)
_claims: list[socket.socket] = []
START_SECONDS = 120
# The requests are few and small, so start-up is most of a Java server's cost.
QUICK_JAVA = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
]

# No server may look for a metadata service or reach a real endpoint.
OFFLINE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "unused",
    "AWS_SECRET_ACCESS_KEY": "unused",
    "AWS_REGION": REGION,
    "AWS_DEFAULT_REGION": REGION,
    "AWS_ENDPOINT_URL": f"http://{CLOSED}",
    "GCE_METADATA_HOST": CLOSED,
}


def url(port: int) -> str:
    return f"http://{HOST}:{port}"


@dataclass(frozen=True)
class Servers:
    """The ports. A copy with a proxy's port in place of one gives properties that use the proxy."""

    s3: int
    postgres: int
    rest: int
    rest_without_transactions: int
    glue: int

    def storage(self) -> dict[str, str]:
        return {
            "s3.endpoint": url(self.s3),
            "s3.region": REGION,
            "s3.access-key-id": ACCESS_KEY,
            "s3.secret-access-key": SECRET_KEY,
        }

    def catalogs(self) -> dict[str, dict[str, str]]:
        """Properties that reble and PyIceberg both accept, by catalog."""
        login = f"{POSTGRES_USER}:{POSTGRES_PASSWORD}@{HOST}:{self.postgres}"
        catalogs = {
            "postgres": {
                "type": "sql",
                "uri": f"postgresql+psycopg2://{login}/postgres",
                "warehouse": f"s3://{BUCKET}/postgres",
            },
            "rest": {"type": "rest", "uri": url(self.rest)},
            "rest-no-transactions": {"type": "rest", "uri": url(self.rest_without_transactions)},
            "glue": {
                "type": "glue",
                "glue.endpoint": url(self.glue),
                "glue.region": REGION,
                "glue.access-key-id": "glue-access-key",
                "glue.secret-access-key": "glue-secret-key",
                "warehouse": f"s3://{BUCKET}/glue",
            },
        }
        return {name: properties | self.storage() for name, properties in catalogs.items()}


def free_ports(count: int) -> list[int]:
    """Ports that stay free while a server starts, however long that takes.

    They lie below the range from which Linux serves other programs, and this process keeps a claim
    on each, which other callers respect.
    """
    ports: list[int] = []
    for port in _OWN_PORTS:
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0reble-test-port-{port}")
            socket.create_server((HOST, port)).close()
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        ports.append(port)
        if len(ports) == count:
            return ports
    raise RuntimeError("no port is free")


def accepts(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((HOST, port)) == 0


def write_properties(file: Path, properties: dict[str, str]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))


class Process:
    """One server, which logs to a file in `folder`."""

    def __init__(
        self,
        name: str,
        folder: Path,
        command: Sequence[str | Path],
        ready: Callable[[], bool],
        variables: dict[str, str] | None = None,
        **options: Any,
    ):
        self.name, self.ready, self.log = name, ready, folder / f"{name}.log"
        basics = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(folder)}
        with self.log.open("w") as log:
            self.child = subprocess.Popen(
                command,
                cwd=folder,
                env=basics | OFFLINE | (variables or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **options,
            )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self.ready():
            if self.child.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self.name} did not start:\n{self.log.read_text()[-3000:]}")
            time.sleep(0.1)

    def stop(self) -> None:
        # PostgreSQL's workers outlive a killed parent, and this is its signal to stop at once.
        self.child.send_signal(signal.SIGQUIT if self.name == "postgres" else signal.SIGKILL)
        self.child.wait()


def start_minio(ports: Servers, folder: Path) -> Process:
    data = folder / "minio"
    (data / BUCKET).mkdir(parents=True, exist_ok=True)  # A folder there is a bucket.
    command: list[str | Path] = [server_programs() / "bin/minio", "server", data, "--quiet"]
    command += ["--address", f"{HOST}:{ports.s3}", "--certs-dir", folder / "minio-certs"]
    variables = {
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        "MINIO_UPDATE": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_API_ODIRECT": "off",
    }

    def ready() -> bool:
        if not accepts(ports.s3):
            return False
        connection = HTTPConnection(HOST, ports.s3, timeout=START_SECONDS)
        with closing(connection):
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == 200

    return Process("minio", folder, command, ready, variables)


def start_postgres(ports: Servers, folder: Path) -> Process:
    home, prefix = folder / "postgres", server_programs()
    home.mkdir()
    (home / "password").write_text(POSTGRES_PASSWORD)
    account: dict[str, Any] = {}
    if os.geteuid() == 0:
        # PostgreSQL refuses to run as root. Other users cannot read root's cache folder, whose
        # path is compiled in, so it is installed once more, from packages already downloaded.
        nobody = pwd.getpwnam("nobody")
        account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        prefix = folder / "programs"
        install_conda(prefix, [POSTGRES_PACKAGE])
        folder.chmod(0o711)
        os.chown(home, nobody.pw_uid, nobody.pw_gid)

    create: list[str | Path] = [prefix / "bin/initdb", "-D", home / "data", "-U", POSTGRES_USER]
    create += ["--auth=scram-sha-256", "--pwfile=password", "--no-sync", "--no-locale", "-EUTF8"]
    subprocess.run(create, cwd=home, env={}, stdout=subprocess.DEVNULL, check=True, **account)

    serve: list[str | Path] = [prefix / "bin/postgres", "-D", home / "data", "-F", "-k", ""]
    serve += ["-h", HOST, "-p", str(ports.postgres)]
    ask: list[str | Path] = [prefix / "bin/pg_isready", "-qh", HOST, "-p", str(ports.postgres)]
    return Process("postgres", folder, serve, lambda: subprocess.call(ask) == 0, **account)


def start_rest(
    ports: Servers,
    folder: Path,
    more: dict[str, str] | None = None,
    variables: dict[str, str] | None = None,
) -> Process:
    properties = {
        "uri": f"jdbc:sqlite:{folder}/rest.db?synchronous=OFF",
        "clients": "1",
        "jdbc.schema-version": "V1",
        "jdbc.strict-mode": "true",
        "warehouse": f"s3://{BUCKET}/rest",
        "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
        "s3.path-style-access": "true",
        **ports.storage(),
        **(more or {}),
    }
    command = ["java", *QUICK_JAVA, "-Dsun.net.httpserver.nodelay=true"]
    command += [f"-Djava.io.tmpdir={folder}", "-cp", rest_server_classpath()]
    command += ["org.apache.iceberg.rest.RestServer", str(ports.rest)]
    command += [str(ports.rest_without_transactions), *map("=".join, properties.items())]
    own = java_variables() | (variables or {})
    return Process("rest", folder, command, lambda: accepts(ports.rest_without_transactions), own)


def start_moto(ports: Servers, folder: Path) -> Process:
    environment = python_environment(PROJECT / "tools/requirements-moto.txt")
    command = [str(environment / "bin/moto_server"), "-H", HOST, "-p", str(ports.glue)]
    return Process("moto", folder, command, lambda: accepts(ports.glue))


@contextmanager
def running() -> Iterator[tuple[Servers, list[Process]]]:
    """Empty servers with one bucket. They and their data are gone when the block ends."""
    ports = Servers(*free_ports(5))
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="reble-servers-")))
        processes = []
        for start in (start_minio, start_rest, start_moto, start_postgres):
            processes.append(start(ports, folder))
            cleanup.callback(processes[-1].stop)
        for process in processes:
            process.wait_until_ready()
        yield ports, processes


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with suppress(KeyboardInterrupt), running() as (servers, processes):
        for process in processes:
            print(f"# {process.name}: process {process.child.pid}, log {process.log}")
        for name, properties in servers.catalogs().items():
            print(f"\n# {name}\nwarehouse:\n  catalog:")
            print("\n".join(f"    {key}: {value}" for key, value in properties.items()), flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
