"""Points a test project at a Spark."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import spark_servers
from harness import TIMEOUT_SECONDS, Project

RUNNING = "Thread.dumpStack"


def use_spark(project: Project, master: str, dialect: str = "duckdb", **settings: str) -> Project:
    own = {} if master.startswith("sc:") else spark_servers.settings()
    spark = {"master": master, "settings": own | settings}
    project.env |= spark_servers.variables() | {"REBLE_PYTHON": sys.executable}
    return project.configure(
        f"engines: {json.dumps({'spark': spark})}\nlineage: {{dialect: {dialect}}}\n"
    )


def slow_rows(count: int, seconds: int) -> str:
    """In Spark's dialect. Each row is a task of its own, which logs RUNNING."""
    pause = f"java_method('java.lang.Thread', 'sleep', {seconds * 1000}L)"
    sign = "java_method('java.lang.Thread', 'dumpStack')"
    return f"select id, {sign} || {pause} as pause from range(0, {count}, 1, {count})"


def meeting(own: str, other: str) -> str:
    """In Spark's dialect. It has one row, but only if the query of `other` runs meanwhile."""
    system = "java_method('java.lang.System', "
    return f"""select true as met from range(0, {TIMEOUT_SECONDS * 10}, 1, 1)
where concat_ws('', {system}'setProperty', '{own}', 'here'),
                java_method('java.lang.Thread', 'sleep', 50L),
                '/', {system}'getProperty', '{other}')) like '%/here' limit 1"""


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def descendants(process: int) -> dict[int, str]:
    """Each one's command line."""
    found = {}
    for children in Path(f"/proc/{process}/task").glob("*/children"):
        for child in map(int, children.read_text().split()):
            found[child] = Path(f"/proc/{child}/cmdline").read_text().replace("\0", " ")
            found |= descendants(child)
    return found
