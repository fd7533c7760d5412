"""Imports revision files."""

from __future__ import annotations

import hashlib
import linecache
import sys
from pathlib import Path
from types import ModuleType
from typing import Any


class RevisionFiles:
    """Keeps one `Migration` for each file until it is edited, so that its hooks share `self`."""

    def __init__(self) -> None:
        self._loaded: dict[str, tuple[bytes, Any]] = {}

    def migration(self, path: str) -> Any | None:
        source = Path(path).read_bytes()
        if path not in self._loaded or self._loaded[path][0] != source:
            kind = getattr(_execute(path, source), "Migration", None)
            self._loaded[path] = (source, None if kind is None else kind())
        return self._loaded[path][1]


def _execute(path: str, source: bytes) -> ModuleType:
    # Not through importlib, whose bytecode cache misses an edit made within the same second.
    digest = hashlib.sha256(bytes(Path(path).absolute())).hexdigest()
    module = ModuleType(f"_reble_revision_{digest[:16]}")
    module.__file__ = path
    linecache.cache.pop(path, None)
    # Dataclasses and pickle look a class's module up by name.
    sys.modules[module.__name__] = module
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[module.__name__]
        raise
    return module
