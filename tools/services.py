#!/usr/bin/env python3
"""Installs what the tests against Spark need, and prints where it is as JSON.

Java and Maven come from the PATH if both are there, and otherwise from conda-forge. Maven
fetches the jars, so its own settings decide which repository serves them.
"""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path

from toolchain import ensure, install_conda, run

JAVA_PACKAGES = ["openjdk=17", "maven=3.9"]
COPY_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
JARS = [
    "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.12.0",
    "org.xerial:sqlite-jdbc:3.50.3.0",
]


def java_variables() -> dict[str, str]:
    """The environment variables to set so that `java` and `mvn` can be run."""
    if shutil.which("java") and shutil.which("mvn"):
        return {}
    prefix = ensure("java", " ".join(JAVA_PACKAGES), lambda to: install_conda(to, JAVA_PACKAGES))
    return {
        "JAVA_HOME": str(prefix / "lib/jvm"),
        "PATH": os.pathsep.join([str(prefix / "bin"), os.environ.get("PATH", os.defpath)]),
    }


def jars(variables: dict[str, str]) -> list[Path]:
    def fetch(folder: Path) -> None:
        for jar in JARS:
            options = [f"-Dartifact={jar}", f"-DoutputDirectory={folder}"]
            run("mvn", "--batch-mode", "--quiet", COPY_GOAL, *options, env=os.environ | variables)

    return sorted(ensure("jars", " ".join(JARS), fetch).glob("*.jar"))


def main() -> None:
    variables = java_variables()
    print(json.dumps({"environment": variables, "jars": [str(jar) for jar in jars(variables)]}))


if __name__ == "__main__":
    main()
