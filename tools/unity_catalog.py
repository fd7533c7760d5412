"""Installs and starts Unity Catalog's open-source server on loopback, over local files."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from servers import QUICK_JAVA, Process, accepts, free_ports, url, write_properties
from services import java_classpath, java_variables
from toolchain import PROJECT

DATABASE = {
    "hibernate.connection.driver_class": "org.h2.Driver",
    "hibernate.connection.url": "jdbc:h2:mem:unity;DB_CLOSE_DELAY=-1",
    "hibernate.hbm2ddl.auto": "update",
}


@contextmanager
def running_unity(storage: Path, writable: bool = True) -> Iterator[str]:
    """The address of a server whose tables lie under `storage`."""
    classpath = java_classpath("unity-server", PROJECT / "tools/unity_server/UnityServer.java")
    (port,) = free_ports(1)
    settings = {"server.authorization": "disable", "server.external-local-roots": storage.as_uri()}
    settings["server.iceberg-table.enabled"] = str(writable).lower()
    with tempfile.TemporaryDirectory(prefix="reble-unity-") as name:
        folder = Path(name)
        write_properties(folder / "etc/conf/server.properties", settings)
        write_properties(folder / "etc/conf/hibernate.properties", DATABASE)
        command = ["java", *QUICK_JAVA, "-Xmx1g", f"-Djava.io.tmpdir={folder}"]
        command += ["-cp", classpath, "UnityServer", str(port)]
        server = Process("unity", folder, command, lambda: accepts(port), java_variables())
        try:
            server.wait_until_ready()
            yield url(port)
        finally:
            server.stop()
