"""A saved folder, so that every round of a command that writes starts from the same state."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from bench.settings import Settings


class Checkpoint:
    """`prepare` fills the folder. With a recipe, its work is kept for later runs."""

    def __init__(
        self,
        settings: Settings,
        name: str,
        prepare: Callable[[Path], object],
        recipe: str | None = None,
    ) -> None:
        # Iceberg's paths are absolute, so the copy only works when it is back in this folder.
        self._folder = settings.scratch(name)

        def save(copy: Path) -> None:
            prepare(self._folder)
            _copy(self._folder, copy)

        if recipe is None:
            self._saved = settings.scratch(f"{name}-saved")
            save(self._saved)
        else:
            self._saved = settings.cached(f"{name}-{settings.scale:g}", recipe, save)

    def restore(self) -> Path:
        shutil.rmtree(self._folder)
        _copy(self._saved, self._folder)
        os.sync()  # Or a tool's first flush would wait for what the tool before it wrote.
        return self._folder


def _copy(source: Path, target: Path) -> None:
    def copy_file(old: str, new: str) -> None:
        if old.endswith((".parquet", ".avro")):  # These are never changed in place.
            os.link(old, new)
        else:
            shutil.copy2(old, new)

    shutil.copytree(source, target, copy_function=copy_file, dirs_exist_ok=True)
