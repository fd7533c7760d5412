#!/usr/bin/env python3
"""Installs Spark's jars and the test servers. Run by itself, it prints where the jars are as JSON.

Java and Maven come from the PATH if they are there, and otherwise from conda-forge. Maven
fetches the jars, so its own settings decide which repository serves them.
"""

from __future__ import annotations

import json
import os
import re
import shutil
from pathlib import Path

from toolchain import PROJECT, ensure, install_conda, run

JAVA_PACKAGES = ["openjdk=17", "maven=3.9"]
POSTGRES_PACKAGE = "postgresql=18"
MYSQL_PACKAGE = "mysql-server=9.6"
SERVER_PACKAGES = ["minio-server=2025.01.20.14.49.07", POSTGRES_PACKAGE]
DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
JARS = [
    "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0",
    "org.xerial:sqlite-jdbc:3.50.3.0",
]


def java_variables() -> dict[str, str]:
    """The environment variables to set so that `java`, `javac` and `mvn` can be run."""
    if all(shutil.which(program) for program in ("java", "javac", "mvn")):
        return {}
    prefix = ensure("java", " ".join(JAVA_PACKAGES), lambda to: install_conda(to, JAVA_PACKAGES))
    return {
        "JAVA_HOME": str(prefix / "lib/jvm"),
        "PATH": os.pathsep.join([str(prefix / "bin"), os.environ.get("PATH", os.defpath)]),
    }


def recent_jdk(version: int) -> Path:
    """The home of a JDK of at least that version: the system's, else conda-forge's."""
    for release in sorted(Path("/usr/lib/jvm").glob("*/release")):
        found = re.search(r'^JAVA_VERSION="(\d+)', release.read_text(), re.MULTILINE)
        if found and int(found[1]) >= version and (release.parent / "bin/javac").exists():
            return release.parent
    package = f"openjdk={version}"
    return ensure(f"java{version}", package, lambda to: install_conda(to, [package])) / "lib/jvm"


def maven(goal: str, *options: str, variables: dict[str, str]) -> None:
    command = ["mvn", "--batch-mode", "--quiet", f"{DEPENDENCY_PLUGIN}:{goal}", *options]
    run(*command, env=os.environ | variables)


def jars(variables: dict[str, str]) -> list[Path]:
    def fetch(folder: Path) -> None:
        for jar in JARS:
            maven("copy", f"-Dartifact={jar}", f"-DoutputDirectory={folder}", variables=variables)

    return sorted(ensure("jars", " ".join(JARS), fetch).glob("*.jar"))


def server_programs() -> Path:
    """The prefix that holds MinIO and PostgreSQL."""
    pins = " ".join(SERVER_PACKAGES)
    return ensure("servers", pins, lambda to: install_conda(to, SERVER_PACKAGES))


def mysql_programs() -> Path:
    return ensure("mysql", MYSQL_PACKAGE, lambda to: install_conda(to, [MYSQL_PACKAGE]))


def rest_server_classpath() -> str:
    return java_classpath("rest-server", PROJECT / "tools/rest_server/RestServer.java")


def trino_classpath() -> str:
    return java_classpath("trino-runner", PROJECT / "tools/trino_runner/TrinoRunner.java")


def java_classpath(name: str, source: Path, javac: str | Path = "javac") -> str:
    """Compiles a program against the libraries of the pom.xml beside it."""
    pom = source.with_name("pom.xml")

    def build(folder: Path) -> None:
        variables = java_variables()
        options = [f"--file={pom}", f"-DoutputDirectory={folder}"]
        maven("copy-dependencies", *options, variables=variables)
        flags = ["-proc:none", "-nowarn", "-cp", f"{folder}/*"]
        run(javac, *flags, "-d", folder / "classes", source, env=os.environ | variables)

    folder = ensure(name, pom.read_text() + source.read_text(), build)
    return os.pathsep.join([f"{folder}/classes", f"{folder}/*"])


def main() -> None:
    variables = java_variables()
    print(json.dumps({"environment": variables, "jars": [str(jar) for jar in jars(variables)]}))


if __name__ == "__main__":
    main()
