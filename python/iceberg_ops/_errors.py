"""Exceptions to error replies, and back."""

from __future__ import annotations

from importlib.util import find_spec

from reble._bridge import CoreError, Message
from reble.errors import EXIT_CONFIG, EXIT_INTERRUPTED

_SQLITE_EXTRA_BRINGS = ("pyiceberg", "pyarrow", "sqlalchemy")


class ConcurrentMigrationError(RuntimeError):
    """Someone else is migrating the namespace, or changed a table or the history meanwhile."""


class CheckpointError(RuntimeError):
    """A checkpoint file cannot be read, has completed, or is of another copy."""


_BY_NAME: dict[str, type[BaseException]] = {
    kind.__name__: kind
    for kind in (
        CheckpointError,
        ConcurrentMigrationError,
        FileExistsError,
        FileNotFoundError,
        KeyboardInterrupt,
        NotImplementedError,
        ValueError,
    )
}


def exception_for(error: CoreError, default: type[Exception] = RuntimeError) -> BaseException:
    if error.type in _BY_NAME:
        return _BY_NAME[error.type](str(error))
    if error.type in ("NoSuchTableError", "ValidationError") and find_spec("pyiceberg"):
        from pyiceberg import exceptions

        kind: type[Exception] = getattr(exceptions, error.type)
        return kind(str(error))
    by_code = {EXIT_CONFIG: ValueError, EXIT_INTERRUPTED: KeyboardInterrupt}
    return by_code.get(error.code, default)(str(error))


def install_hint(extra: str) -> str:
    return f"run: pip install 'reble-cpp[{extra}]'"


def describe(exception: BaseException) -> Message:
    """The body of an error reply."""
    try:
        text = str(exception)
    except Exception:
        text = "(its message cannot be printed)"
    error = {"type": type(exception).__name__, "message": sendable(text)}
    module = exception.name if isinstance(exception, ModuleNotFoundError) else None
    if module and module.partition(".")[0] in _SQLITE_EXTRA_BRINGS:
        error["hint"] = install_hint("sqlite")
    return error


def sendable(text: str) -> str:
    """Escape lone surrogates, which the core's JSON parser refuses."""
    return text.encode(errors="backslashreplace").decode()


class Refusal(Exception):
    """Ends an operation of the host with exactly this error."""

    def __init__(self, error: Message) -> None:
        super().__init__(error["message"])
        self.error = error
