"""Runs and times whole processes."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any


class BenchmarkError(Exception):
    """A command failed or gave a wrong answer, so its time means nothing."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int | None = None
    runs: int = 1  # That it is the median of.
    reused: bool = False  # From an earlier run of the benchmark.


@dataclass(frozen=True)
class Finished:
    cost: Cost
    output: str

    @property
    def data(self) -> Any:
        """The `data` of the JSON envelope that the process printed."""
        return json.loads(self.output)["data"]


def expect(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise BenchmarkError(f"{what}: expected {wanted}, got {got}")


def environment() -> dict[str, str]:
    """The caller's environment, less what could lead a tool to a real catalog, bucket or repo."""
    foreign = ("REBLE_", "PYICEBERG_", "AWS_", "GIT_", "DBT_", "SQLMESH_")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "unused",
        "AWS_SECRET_ACCESS_KEY": "unused",
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
        "DO_NOT_TRACK": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
    }


def run(
    command: Sequence[str | Path], folder: Path, variables: Mapping[str, str] | None = None
) -> Finished:
    launcher = Path(__file__).with_name("launcher.py")
    with tempfile.NamedTemporaryFile("r") as figures:
        process = subprocess.run(
            [sys.executable, "-I", "-S", launcher, figures.name, *command],
            cwd=folder,
            env={
                **environment(),
                "GIT_CEILING_DIRECTORIES": str(folder.parent),
                **(variables or {}),
            },
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if process.returncode != 0:
            said = (process.stdout + process.stderr)[-2000:]
            raise BenchmarkError(
                f"{' '.join(map(str, command))} exited {process.returncode}\n{said}"
            )
        _, seconds, peak_bytes, _ = figures.read().split()
    return Finished(Cost(float(seconds), int(peak_bytes)), process.stdout)


def run_script(name: str, argument: Path, python: Path | str = sys.executable) -> Finished:
    """Runs a script of this folder that times itself, so that Python's start is left out."""
    done = run([python, Path(__file__).with_name(name), argument], argument.parent)
    return Finished(Cost(done.data["seconds"], done.cost.peak_bytes), done.output)


def total(costs: Sequence[Cost]) -> Cost:
    """Of steps that run one after another."""
    seconds = sum(cost.seconds for cost in costs)
    return replace(costs[0], seconds=seconds, peak_bytes=_highest_peak(costs))


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(statistics.median(cost.seconds for cost in costs), _highest_peak(costs), len(costs))


def medians(actions: Sequence[Callable[[], Cost]], rounds: int) -> list[Cost]:
    """Each action's median time and highest peak. They take turns, so noise falls on all alike."""
    costs = [[action() for action in actions] for _ in range(rounds)]
    return [median(column) for column in zip(*costs, strict=True)]


def _highest_peak(costs: Sequence[Cost]) -> int | None:
    return max((cost.peak_bytes for cost in costs if cost.peak_bytes), default=None)
