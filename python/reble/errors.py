"""The exceptions of `reble.core.Reble`, one for each exit code of the command line."""

from __future__ import annotations

from typing import Any

EXIT_OK = 0
EXIT_ERROR = 1
EXIT_CONFIG = 2
EXIT_DRIFT = 3
EXIT_PROMOTE_BLOCKED = 4
EXIT_EMPTY_SCOPE = 5
EXIT_LINEAGE = 6
EXIT_MISSING_KEY = 7
EXIT_INTERRUPTED = 130


class RebleError(Exception):
    """A failed command. `payload` is its envelope, or None if no command had started."""

    exit_code: int = EXIT_ERROR

    def __init__(
        self, message: str, exit_code: int | None = None, payload: dict[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.exit_code = type(self).exit_code if exit_code is None else exit_code
        self.payload = payload


class ConfigError(RebleError):
    """A bad argument or setting, an unknown change-set, or a catalog out of reach."""

    exit_code = EXIT_CONFIG


class DriftError(RebleError):
    """Main moved under the branch, or the schema check failed."""

    exit_code = EXIT_DRIFT


class PromoteBlocked(RebleError):
    """Promote was refused, and main is untouched."""

    exit_code = EXIT_PROMOTE_BLOCKED


class EmptyScope(RebleError):
    """The branch has nothing to compare."""

    exit_code = EXIT_EMPTY_SCOPE


class LineageError(RebleError):
    """A model cannot be parsed, or the models form no graph."""

    exit_code = EXIT_LINEAGE


class MissingDiffKey(RebleError):
    """A diff needs a key that the model does not have."""

    exit_code = EXIT_MISSING_KEY


_BY_EXIT_CODE = {kind.exit_code: kind for kind in RebleError.__subclasses__()}


def error_for(exit_code: int, message: str, payload: dict[str, Any] | None = None) -> BaseException:
    """The exception that stands for a non-zero exit code."""
    if exit_code == EXIT_INTERRUPTED:
        return KeyboardInterrupt(message)
    return _BY_EXIT_CODE.get(exit_code, RebleError)(message, exit_code, payload)
