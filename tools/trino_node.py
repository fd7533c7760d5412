"""Installs and starts Trino with its Iceberg connector, and sends it statements."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

from servers import OFFLINE, QUICK_JAVA
from services import java_classpath, recent_jdk
from toolchain import PROJECT

JAVA_VERSION = 25


class TrinoError(Exception):
    pass


@contextmanager
def running_trino(folder: Path) -> Iterator[Callable[[str], list[tuple[Any, ...]]]]:
    """A function from a statement to its rows. Unqualified tables are in `lake.default`."""
    jdk, log = recent_jdk(JAVA_VERSION), folder / "trino.log"
    source = PROJECT / "tools/trino_server/TrinoServer.java"
    command = [str(jdk / "bin/java"), *QUICK_JAVA, "-Xmx3g", f"-Djava.io.tmpdir={folder}"]
    command += ["--add-modules=jdk.incubator.vector", "-Duser.timezone=UTC"]
    command += ["-cp", java_classpath("trino-server", source, jdk / "bin/javac"), "TrinoServer"]
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command,
            cwd=folder,
            env={"PATH": os.defpath, "HOME": str(folder), "LANG": "C.UTF-8", **OFFLINE},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            encoding="utf-8",
        ) as process,
    ):

        def run(statement: str) -> list[tuple[Any, ...]]:
            assert process.stdout is not None
            print(json.dumps(statement), file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                raise RuntimeError(f"Trino has stopped:\n{log.read_text()[-3000:]}")
            answer = json.loads(line, parse_float=Decimal)
            if "error" in answer:
                raise TrinoError(answer["error"])
            return [tuple(row) for row in answer["rows"]]

        try:
            yield run
        finally:
            process.kill()
