"""How an operation tells the core that it failed."""

from __future__ import annotations

from importlib.util import find_spec
from sys import executable

from reble._bridge import Message
from reble.errors import EXIT_CONFIG


class Failure(Exception):
    def __init__(self, message: str, hint: str = "", *, code: int = 1, line: int = 0) -> None:
        super().__init__(message)
        self.error: Message = {"message": message, "hint": hint, "code": code, "line": line}


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # Its parent package is missing too.
        return False


def require(purpose: str, extra: str, *modules: str) -> None:
    missing = [module for module in modules if not _is_installed(module)]
    if missing:
        raise Failure(
            f"{purpose} needs {', '.join(missing)}, which {executable} does not have",
            f"run: pip install 'reble-cpp[{extra}]', or name another Python in REBLE_PYTHON",
            code=EXIT_CONFIG,
        )
