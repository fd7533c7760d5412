"""A small dbt project in a harness Project, compiled by the dbt-core that tests/dbt pins."""

import subprocess
import sys
from functools import cache
from pathlib import Path

from harness import ROOT, Project

SOURCES = "sources: [{name: raw, tables: [{name: orders}]}]\n"
ORDERS = "{{ source('raw', 'orders') }}"
# For a command that must do without dbt.
NO_PYTHON = {"REBLE_PYTHON": "/bin/false"}


@cache
def dbt_python(pins: str = "requirements.txt") -> Path:
    command = [sys.executable, ROOT / "tools/toolchain.py", ROOT / "tests/dbt" / pins]
    return Path(subprocess.check_output(command, text=True).strip()) / "bin/python"


def with_dbt(project: Project) -> Project:
    project.env |= {"REBLE_PYTHON": str(dbt_python()), "DO_NOT_TRACK": "1"}
    return project


def write_dbt(project: Project, settings: str = "", /, **models: str) -> Project:
    """`settings` follow the name in dbt_project.yml. There is one source, raw.orders."""
    project.write("dbt_project.yml", f"name: shop\nprofile: shop\n{settings}")
    project.write("models/sources.yml", SOURCES)
    for name, sql in models.items():
        project.model(name, sql)
    return with_dbt(project)


def replace(project: Project, path: str, old: str, new: str) -> None:
    text = (project.root / path).read_text()
    assert old in text
    project.write(path, text.replace(old, new))
