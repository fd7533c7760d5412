"""One person's or job's git checkout, and the measured commands that run in it."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from servers import url
from toolchain import python_environment

from bench.process import environment
from year import ROOT, Fault
from year.growth import CPU
from year.lake import Lake

PROGRAM = Path(os.environ.get("REBLE_BIN") or ROOT / "build/bin/reble").resolve()
KILLED = 128 + signal.SIGKILL


@dataclass(frozen=True)
class Outcome:
    code: int
    output: str
    cost: dict[str, float]
    writes: int

    @property
    def data(self) -> Any:
        return json.loads(self.output)["data"]

    @property
    def warnings(self) -> list[str]:
        return list(json.loads(self.output)["warnings"])


class Checkout:
    def __init__(self, lake: Lake, user: str, is_dbt: bool):
        self.lake, self.root = lake, lake.folder / "checkouts" / user
        self.variables = environment() | {
            "USER": user,
            "HOME": str(lake.folder),
            "CATALOG_URL": url(lake.traffic.catalog.port),
            "STORAGE_URL": url(lake.traffic.storage.port),
            **({"REBLE_PYTHON": _dbt_python()} if is_dbt else {}),
        }

    def write(self, files: dict[str, str]) -> None:
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)

    def git(self, *arguments: str) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        settings = ["user.name=year", "user.email=year@example.com", "gc.auto=0"]
        command = ["git", *(f for each in settings for f in ("-c", each)), *arguments]
        done = subprocess.run(
            command, cwd=self.root, env=self.variables, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise RuntimeError(f"git {' '.join(arguments)}: {done.stdout}{done.stderr}")

    def commit(self, files: dict[str, str]) -> None:
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--message", str(self.lake.clock.hour))

    def pull(self) -> None:
        self.git("pull", "--no-rebase", "--no-edit", "origin", "main")

    def start_branch(self, name: str) -> None:
        self.git("fetch")
        self.git("checkout", "-b", name, "origin/main")

    def push(self) -> None:
        self.git("push", "origin", "HEAD:main")

    def reble(self, arguments: list[str], kill_at_write: int | None = None) -> Outcome:
        figures, traffic = self.lake.folder / "figures", self.lake.traffic

        def on_write(number: int) -> None:
            if number == kill_at_write:
                os.kill(int(figures.read_text().split()[0]), signal.SIGKILL)

        traffic.reset(on_write)
        launcher = [sys.executable, "-I", "-S", str(ROOT / "bench/launcher.py"), str(figures)]
        done = subprocess.run(
            [*launcher, str(PROGRAM), *arguments, "--json"],
            cwd=self.root,
            env=self.variables | self.lake.clock.variables(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        traffic.settle()
        if done.returncode != KILLED and not done.stdout:
            raise Fault(f"reble {' '.join(arguments)} exited {done.returncode}\n{done.stderr}")
        _, _, peak_bytes, cpu_seconds = map(float, figures.read_text().split())
        cost = {
            CPU: cpu_seconds * 1000,
            "peak MB": peak_bytes / 1e6,
            "catalog requests": traffic.catalog.requests,
            "storage requests": traffic.storage.requests,
        }
        return Outcome(done.returncode, done.stdout, cost, traffic.writes)


@cache
def _dbt_python() -> str:
    return str(python_environment(ROOT / "tests/dbt/requirements.txt") / "bin/python")
