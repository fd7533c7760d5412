"""The host that also runs the user's code: revisions and target schemas."""

from __future__ import annotations

import dis
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from iceberg_ops._catalogs import Catalogs
from iceberg_ops._channel import DirectChannel
from iceberg_ops._errors import (
    ConcurrentMigrationError,
    Refusal,
    describe,
    exception_for,
    sendable,
)
from iceberg_ops._host import Host
from iceberg_ops._outside_use import stop_watching, unwatched, watching
from iceberg_ops._revision_files import RevisionFiles
from iceberg_ops.migration import MigrationContext
from reble._bridge import CoreError, Message, Serve, result_of, without_none
from reble.errors import EXIT_CONFIG

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

USER_CODE_OPERATIONS = ("describe_revision", "run_revision", "arrow_schema")


class _ReplayStopped(BaseException):
    """A preview met a live object. Not an Exception, so that a revision will not swallow it."""


class _Run:
    """One `run_revision` in progress."""

    def __init__(self, serve: Serve) -> None:
        self.serve = serve
        self.stop: _ReplayStopped | None = None


class CodeHost(Host):
    def __init__(self, catalogs: Catalogs, on_event: Callable[..., object] | None = None) -> None:
        super().__init__(catalogs, on_event)
        self._files = RevisionFiles()
        self.run: _Run | None = None
        # What the user's code raised, for the caller to chain.
        self.failure: BaseException | None = None

    def perform(self, request: Message, serve: Serve) -> Any:
        match request["op"]:
            case "describe_revision":
                return self._describe(request["path"])
            case "run_revision":
                return self._run(request, serve)
            case "arrow_schema":
                return self._target_schema(request["target"], request["folder"])
        return super().perform(request, serve)

    def _describe(self, path: str) -> Message | None:
        with self._user_code(path):
            migration = self._files.migration(path)
            if migration is None:
                return None
            return {**_heading(migration), "has_upgrade_hooks": _has_upgrade_hooks(migration)}

    def _run(self, request: Message, serve: Serve) -> None:
        path, methods, namespace = request["path"], request["methods"], request["namespace"]
        # The failure of a post hook is only a warning, and never the cause of an error.
        fatal = not all(name.startswith("post_") for name in methods)
        with self._user_code(path, fatal):
            migration = self._files.migration(path)
            channel = _RunChannel(self, request.get("catalog"), namespace)
            context = MigrationContext._over(channel, namespace, **_heading(migration))
            self.run = run = _Run(serve)
            try:
                with watching(channel.go_live, any_effect=request.get("preview", False)):
                    for name in methods:
                        if hasattr(migration, name) or not name.startswith(("pre_", "post_")):
                            _refuse_deferred(name, getattr(migration, name)(context))
            finally:
                self.run = None
                # Even if a bare `except:` caught it, or raised something else for it.
                if run.stop is not None:
                    raise run.stop

    def _target_schema(self, target: str, folder: str) -> Message:
        try:
            from iceberg_ops._target_schema import load_target_schema

            return load_target_schema(target, folder)
        except (Exception, SystemExit) as failure:
            self.failure = failure
            error = describe(failure)
            message = f"cannot use the schema {target}: {error['type']}: {error['message']}"
            raise Refusal(error | {"message": message, "code": EXIT_CONFIG}) from failure

    @contextmanager
    def _user_code(self, path: str, fatal: bool = True) -> Iterator[None]:
        try:
            yield
        except _ReplayStopped as stop:
            raise Refusal(_located(stop, path) | {"type": "ReplayStopped"}) from None
        except BaseException as failure:
            if fatal:
                self.failure = failure
            error = _located(failure, path)
            if _is_conflict(failure):
                error["type"] = "ConcurrentMigrationError"
            raise Refusal(error) from failure


class _RunChannel:
    """Sends to whichever run is in progress, since a revision may keep `ctx` for a later hook."""

    def __init__(self, host: CodeHost, catalog: Message | None, namespace: str) -> None:
        self._host = host
        self._spec = catalog
        self._namespace = namespace

    def send(self, call: str, /, **fields: Any) -> Any:
        run = self._host.run
        if run is None:
            return DirectChannel(self._catalog(), self._namespace).send(call, **fields)
        if run.stop is not None:
            raise run.stop
        try:
            with unwatched():
                return result_of(run.serve(without_none(call=call, **fields)))
        except CoreError as error:
            if error.type == "ReplayStopped":
                run.stop = _ReplayStopped(str(error))
                raise run.stop from None
            raise exception_for(error, ValueError) from None

    def go_live(self) -> None:
        if self._host.run is not None:
            self.send("go_live")
            stop_watching()

    def live_catalog(self) -> Catalog:
        self.go_live()
        return self._catalog()

    def catalog_properties(self) -> Mapping[str, Any]:
        return self._host.catalogs.properties(self._spec)

    def _catalog(self) -> Catalog:
        try:
            return self._host.catalogs.get(self._spec)
        except ImportError:
            raise
        except Exception as failure:
            # The text goes into the history table, so it must hold no secret.
            error = self._host.catalogs.error_for(self._spec, failure)
            raise RuntimeError(error["message"]) from None


def _refuse_deferred(method: str, result: object) -> None:
    if inspect.iscoroutine(result):
        result.close()
    elif not (inspect.isgenerator(result) or inspect.isasyncgen(result)):
        return
    raise TypeError(f"{method} is async or has a yield, so its body would never run")


def _heading(migration: Any) -> dict[str, str]:
    names = ("version", "description")
    return {name: sendable(str(getattr(migration, name, None) or "")) for name in names}


def _has_upgrade_hooks(migration: Any) -> bool:
    """Whether a hook does more than the base class's, which only returns None."""

    def nothing() -> None:
        """A body of `pass` compiles the same, with a docstring or without."""

    def instructions(function: Any) -> list[tuple[str, Any]] | None:
        if not hasattr(function, "__code__"):
            return None
        steps = dis.get_instructions(function)
        return [(step.opname, step.argval) for step in steps if step.opname != "NOP"]

    hooks = [getattr(migration, name, nothing) for name in ("pre_upgrade", "post_upgrade")]
    return any(instructions(hook) != instructions(nothing) for hook in hooks)


def _located(failure: BaseException, path: str) -> Message:
    frames = traceback.extract_tb(failure.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == path]
    if isinstance(failure, SyntaxError) and failure.filename == path:
        lines.append(failure.lineno)
    text = sendable("".join(traceback.format_exception(failure)))
    return describe(failure) | without_none(line=lines[-1] if lines else None, traceback=text)


def _is_conflict(failure: BaseException) -> bool:
    kinds: list[type[BaseException]] = [ConcurrentMigrationError]
    # If the module was never imported, none of its exceptions was raised.
    if pyiceberg := sys.modules.get("pyiceberg.exceptions"):
        kinds += [pyiceberg.CommitFailedException, pyiceberg.ValidationException]
    return isinstance(failure, tuple(kinds))
