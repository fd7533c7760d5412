"""What a benchmark is given: the programs, the scale, and folders to work in."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.process import BenchmarkError

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Settings:
    binary: Path
    ops_peer: Path | None
    scale: float
    repeats: int | None
    folder: Path

    def scaled(self, size: int, least: int) -> int:
        return max(least, round(size * self.scale))

    def rounds(self, usual: int) -> int:
        return self.repeats or usual

    def scratch(self, name: str) -> Path:
        """An empty folder."""
        return _emptied(self.folder / "scratch" / name)

    def cached(self, name: str, recipe: str, generate: Callable[[Path], object]) -> Path:
        """A folder that `generate` has filled, in this run or in one with the same recipe."""
        folder = self.folder / "inputs" / name
        stamp = self.folder / "inputs" / f"{name}.recipe"
        wanted = f"{folder}\n{recipe}"  # Iceberg's paths are absolute, so a moved folder is stale.
        if not (folder.is_dir() and stamp.is_file() and stamp.read_text() == wanted):
            stamp.unlink(missing_ok=True)
            generate(_emptied(folder))
            stamp.write_text(wanted)
        return folder


@cache
def installed(name: str) -> Path:
    """The Python environment of `requirements-NAME.txt`, which is installed on first use."""
    requirements = ROOT / f"bench/requirements-{name}.txt"
    command = [sys.executable, str(ROOT / "tools/toolchain.py"), str(requirements)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise BenchmarkError(f"cannot install {requirements}")
    return Path(done.stdout.strip())


def _emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder
