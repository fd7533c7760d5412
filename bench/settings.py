"""What a benchmark is given: the programs, the scale, and folders to work in."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    binary: Path
    peer: Path | None
    ops_peer: Path | None
    scale: float
    folder: Path

    def scaled(self, size: int, least: int) -> int:
        return max(least, round(size * self.scale))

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


def _emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder
