"""Refuses a file on which dbt would spend time or memory without end."""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path

from dbt.clients.yaml_helper import SafeLoader, yaml
from dbt_common.clients.system import load_file_contents

from reble._engines.failure import Failure
from reble.errors import EXIT_LINEAGE

MAX_SEED_MIB = 32
_MAX_FILE_MIB = 8
_MAX_LEVELS = 50
_MAX_VALUES = 1_000_000
_READERS = ("dbt.parser.read_files", "dbt.config.project", "dbt.config.selectors")


def start_of(file: Path) -> bytes:
    """All of any file that is run, and enough of another to tell that it is too large."""
    with file.open("rb") as stream:
        return stream.read(min(file.stat().st_size, (MAX_SEED_MIB << 20) + 1))


def _excess_in_yaml(text: str) -> str:
    """Counts the values as they are once each alias is written out, and builds none."""
    values = 0
    sizes: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    too_deep = f"it is nested more than {_MAX_LEVELS} levels deep"
    try:
        for event in yaml.parse(text, SafeLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                unclosed.append((event.anchor, values))
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, before = unclosed.pop()
                sizes[anchor] = values - before
            if isinstance(event, yaml.NodeEvent):
                values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
            if len(unclosed) > _MAX_LEVELS:
                return too_deep
            if values > _MAX_VALUES:
                return f"it has more than {_MAX_VALUES:,} values, counting each use of an alias"
    except yaml.YAMLError as error:
        # dbt words any other error itself, after it has parsed the text again without a limit.
        return too_deep if "nesting depth" in str(error) else ""
    return ""


def guard_reading(root: Path) -> None:
    """dbt has no hook for this, so the function by which it reads files is wrapped."""

    def refusal(path: str, excess: str) -> Failure:
        file = os.path.relpath(path, root)
        return Failure(f"{file}: {excess}", "split it into several files", code=EXIT_LINEAGE)

    def load_within_limits(path: str, strip: bool = True) -> str:
        if os.path.getsize(path) > _MAX_FILE_MIB << 20:
            raise refusal(path, f"it is larger than {_MAX_FILE_MIB} MiB")
        text: str = load_file_contents(path, strip)
        if Path(path).suffix.lower() in (".yml", ".yaml") and (excess := _excess_in_yaml(text)):
            raise refusal(path, excess)
        return text

    for reader in _READERS:
        vars(import_module(reader))["load_file_contents"] = load_within_limits
