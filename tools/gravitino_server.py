"""Starts a given copy of Apache Gravitino's Iceberg REST server on loopback, over local files."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from servers import HOST, QUICK_JAVA, Process, accepts, free_ports, url, write_properties
from services import jars, java_variables

MAIN_CLASS = "org.apache.gravitino.iceberg.server.GravitinoIcebergRESTServer"


def settings(port: int, folder: Path) -> dict[str, str]:
    own = {
        "host": HOST,
        "httpPort": str(port),
        "catalog-backend": "jdbc",
        "jdbc-driver": "org.sqlite.JDBC",
        "uri": f"jdbc:sqlite:{folder}/catalog.db?synchronous=OFF",
        "jdbc-user": "unused",
        "jdbc-password": "unused",
        "jdbc-initialize": "true",
        "clients": "1",
        "warehouse": (folder / "warehouse").as_uri(),
    }
    return {f"gravitino.iceberg-rest.{key}": value for key, value in own.items()}


@contextmanager
def running_gravitino(libraries: Path) -> Iterator[str]:
    """The catalog's `uri`. `libraries` is the folder of the server's jars."""
    variables = java_variables()
    (driver,) = (jar for jar in jars(variables) if jar.name.startswith("sqlite-jdbc"))
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory(prefix="reble-gravitino-") as name:
        folder = Path(name)
        write_properties(folder / "gravitino-iceberg-rest-server.conf", settings(port, folder))
        variables |= {"GRAVITINO_HOME": name, "GRAVITINO_CONF_DIR": name}
        command = ["java", *QUICK_JAVA, "-Xmx1g", f"-Djava.io.tmpdir={folder}"]
        command += ["-cp", f"{libraries.resolve()}/*:{driver}", MAIN_CLASS]
        server = Process("gravitino", folder, command, lambda: accepts(port), variables)
        try:
            server.wait_until_ready()
            yield f"{url(port)}/iceberg"
        finally:
            server.stop()
