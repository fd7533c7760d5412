"""Words dbt's errors as ours, with the user's file and line in front."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dbt.exceptions import UninstalledPackagesFoundError

from reble._bridge import Message
from reble._engines.failure import Failure
from reble.errors import EXIT_LINEAGE

_FILE = re.compile(r"[^\s()'\"]+\.(?:sql|ya?ml|csv|py|md)\b")
_MISSING_VARIABLE = re.compile(r"Env var required but not provided: '(\w+)'")
_NOT_SOURCE = re.compile(r"\.|(target|logs|site-packages|node_modules|reble-lake)$")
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
    if _MISSING_VARIABLE.search(str(error)):
        return "export it first"
    if isinstance(error, UnicodeDecodeError):
        return "save it as UTF-8"
    if "Syntax error near line" in str(error) and re.search("[\t\u00a0]", str(error)):
        return "indent with plain spaces, and put one after each colon; no tab or no-break space"
    return "mend it, and try again"


def _file_with(folder: Path, content: bytes) -> str:
    for top, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _NOT_SOURCE.match(name))
        for file in (Path(top, name) for name in sorted(files) if _FILE.fullmatch(name)):
            if content in file.read_bytes():
                return str(file.relative_to(folder))
    return ""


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
        named += _FILE.findall(str(error))
        if missing := _MISSING_VARIABLE.search(str(error)):
            named.append(_file_with(folder, missing[1].encode()))
        if isinstance(error, UnicodeDecodeError):
            named.append(_file_with(folder, bytes(error.object)))
        found = (
            path
            for name in filter(None, named)
            for path in (folder / name, *folder.glob(f"*/{name.lstrip('/')}"))
            if path.is_file()
        )
        file = os.path.relpath(next(found, folder / "dbt_project.yml"), root)
        message = message_of(error)
        if isinstance(error, UnicodeDecodeError):
            line = error.object.count(b"\n", 0, error.start) + 1
            message = f"line {line} is not UTF-8 text"
        raise Failure(placed(root, file, message), _hint(error), code=EXIT_LINEAGE) from None
