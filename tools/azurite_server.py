"""Azurite, Microsoft's emulator of Blob Storage, on loopback."""

from __future__ import annotations

import base64
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from servers import HOST, Process, accepts, free_ports
from toolchain import ensure, run, with_node

PACKAGE = "azurite@3.37.0"
ACCOUNT = "company"
ACCOUNT_KEY = base64.b64encode(b"the key of the test account").decode()


@contextmanager
def running_azurite() -> Iterator[int]:
    """Its port. It has one account, and no container."""
    node = with_node()

    def install(folder: Path) -> None:
        run("npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, PACKAGE, env=node)

    program = ensure("azurite", PACKAGE, install) / "node_modules/.bin/azurite-blob"
    (port,) = free_ports(1)
    command = [str(program), "--blobHost", HOST, "--blobPort", str(port), "--disableTelemetry"]
    command += ["--inMemoryPersistence", "--skipApiVersionCheck", "--silent"]
    variables = {"PATH": node["PATH"], "AZURITE_ACCOUNTS": f"{ACCOUNT}:{ACCOUNT_KEY}"}
    with tempfile.TemporaryDirectory(prefix="reble-azurite-") as folder:
        server = Process("azurite", Path(folder), command, lambda: accepts(port), variables)
        try:
            server.wait_until_ready()
            yield port
        finally:
            server.stop()
