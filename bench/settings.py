"""What a benchmark is given: the programs, the scale, and folders to work in."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from bench.process import BenchmarkError

ROOT = Path(__file__).resolve().parent.parent


class Prepared(Exception):
    """Ends a benchmark that was asked to do only what comes before its timing."""


@dataclass(frozen=True)
class Settings:
    binary: Path
    ops_peer: Path | None
    scale: float
    repeats: int | None
    folder: Path
    peer_repeats: int | None = None
    reuse_peers: bool = False
    prepare_only: bool = False

    @property
    def figures(self) -> Path:
        return self.folder / f"figures-{self.scale:g}"

    @cached_property
    def build(self) -> str:
        """Tells one build of our program from another."""
        libraries = sorted(self.binary.resolve().parent.parent.glob("lib/libreble*.so"))
        digest = hashlib.sha256()
        for file in [self.binary, *libraries]:
            digest.update(file.read_bytes())
        return digest.hexdigest()[:12]

    def stop_if_preparing(self) -> None:
        if self.prepare_only:
            raise Prepared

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


@cache
def machine() -> str:
    named = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = named[1] if named else os.uname().machine
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return f"{len(os.sched_getaffinity(0))} cores ({processor}) with {memory / 2**30:.0f} GiB"


def _emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder
