"""A saved folder, so that every round of a command that writes starts from the same state."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from bench.settings import Settings


class Checkpoint:
    """`prepare` fills the folder. Its work is kept for later runs with the same recipe."""

    def __init__(
        self,
        settings: Settings,
        name: str,
        prepare: Callable[[Path], object],
        recipe: str,
        folder: Path | None = None,
    ) -> None:
        self._settings = settings
        self._name = name
        self.recipe = recipe
        # Iceberg's paths are absolute, so the copy only works when it is back in this folder.
        self._folder = folder or settings.scratch(name)

        def save(copy: Path) -> None:
            prepare(self._folder)
            copy_project(self._folder, copy)

        self._saved = settings.cached(f"{name}-{settings.scale:g}", recipe, save)

    def then(self, name: str, step: Callable[[Path], object]) -> "Checkpoint":
        """The same folder, one step later."""
        name = f"{self._name}-{name}"
        return Checkpoint(
            self._settings, name, lambda _: step(self.restore()), self.recipe, self._folder
        )

    def restore(self) -> Path:
        shutil.rmtree(self._folder)
        copy_project(self._saved, self._folder)
        os.sync()  # Or a tool's first flush would wait for what the tool before it wrote.
        return self._folder


def copy_project(source: Path, target: Path) -> None:
    def copy_file(old: str, new: str) -> None:
        if old.endswith((".parquet", ".avro")):  # These are never changed in place.
            os.link(old, new)
        else:
            shutil.copy2(old, new)

    shutil.copytree(source, target, copy_function=copy_file, dirs_exist_ok=True)
