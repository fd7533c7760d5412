"""Finds the schema that `--target-schema-arrow module:attribute` names."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path

import pyarrow as pa
from pyiceberg.schema import Schema

from iceberg_ops._iceberg_json import to_json
from iceberg_ops.core.types import arrow_schema_to_iceberg
from reble._bridge import Message


def load_target_schema(target: str, folder: str) -> Message:
    module, _, attribute = target.partition(":")
    if not module or not attribute:
        raise ValueError("expected module:attribute")
    with _importing_from(folder, module.partition(".")[0]):
        found = attrgetter(attribute)(importlib.import_module(module))
        schema = found() if callable(found) else found
    if isinstance(schema, pa.Schema):
        schema = arrow_schema_to_iceberg(schema)
    if not isinstance(schema, Schema):
        raise TypeError(f"expected a PyArrow or PyIceberg schema, not {type(schema).__name__}")
    result: Message = to_json(schema)
    return result


@contextmanager
def _importing_from(folder: str, package: str) -> Iterator[None]:
    """Forgets the project's package afterwards, so that the next call sees an edit to it."""
    local = Path(folder, package).is_dir() or Path(folder, f"{package}.py").is_file()
    known = set(sys.modules)
    writes_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, folder)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(folder)
        sys.dont_write_bytecode = writes_none
        for name in set(sys.modules) - known:
            if local and name.partition(".")[0] == package:
                del sys.modules[name]
