"""Words dbt's errors as ours, with the user's file and line in front."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dbt.exceptions import EnvVarMissingError, UninstalledPackagesFoundError

from reble._bridge import Message
from reble._engines.failure import Failure
from reble.errors import EXIT_LINEAGE

_FILE = re.compile(r"[^\s()'\"]+\.(?:sql|ya?ml|csv|py|md)\b")
_HEADING = re.compile(r"^\s*(?:Compilation|Runtime|Parsing|Database) Error(?: in .*)?$", re.M)


class NotRunnable(BaseException):
    """Something that dbt would do and we do not. No handler of dbt's may catch it."""


def line_of(file: Path, *patterns: str) -> int:
    """Where the last pattern is, each being looked for from the one before."""
    at = 0
    with suppress(OSError):
        text = file.read_text(errors="replace")
        for pattern in patterns:
            if found := re.compile(pattern).search(text, at):
                at = found.start()
        return text.count("\n", 0, at) + 1
    return 1


def message_of(error: BaseException) -> str:
    lines = _HEADING.sub("", str(error) or repr(error)).splitlines()
    return "\n  ".join(line.strip() for line in lines if line.strip())


def placed(root: Path, file: str, message: str) -> str:
    stated = None if "> in macro" in message else re.search(r"\bline (\d+)", message)
    names = re.findall(r"> in macro (?:\w+__)?(\w+)", message)[-1:]
    names = names or re.findall(r"'([\w.]+)'", message)[-1:]
    line = stated[1] if stated else line_of(root / file, *(re.escape(name) for name in names))
    return f"{file}:{line}: {message}"


def _hint(error: Exception) -> str:
    if isinstance(error, UninstalledPackagesFoundError):
        return "install the project's packages with dbt deps"
    if isinstance(error, EnvVarMissingError) or "Env var required" in str(error):
        return "export it first"
    return "mend it, and try again"


@contextmanager
def explained(settings: Message) -> Iterator[None]:
    """For what is wrong with the project as a whole."""
    try:
        yield
    except Failure:
        raise
    except Exception as error:
        root, folder = Path(settings["root"]), Path(settings["folder"])
        named = [getattr(getattr(error, "node", None), "original_file_path", "")]
        named += [*_FILE.findall(str(error)), "dbt_project.yml"]
        found = (
            path
            for name in filter(None, named)
            for path in (folder / name, *folder.glob(f"*/{name.lstrip('/')}"))
            if path.is_file()
        )
        file = os.path.relpath(next(found, folder / "dbt_project.yml"), root)
        raise Failure(
            placed(root, file, message_of(error)), _hint(error), code=EXIT_LINEAGE
        ) from None
