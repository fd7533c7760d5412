"""Runs a folder of revisions against any PyIceberg catalog."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from iceberg_ops._catalogs import Catalogs, lives_in_memory
from iceberg_ops._code_host import CodeHost
from iceberg_ops._errors import ConcurrentMigrationError, exception_for
from iceberg_ops.history import DEFAULT_META_NAMESPACE
from reble._bridge import CoreError, without_none

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

__all__ = [
    "DEFAULT_MIGRATIONS_DIR",
    "ConcurrentMigrationError",
    "MigrationRunner",
    "normalize_version",
]

logger = logging.getLogger(__name__)

DEFAULT_MIGRATIONS_DIR = "./migrations"


def normalize_version(value: str | int) -> str:
    """A version as four digits: 7 and "07" give "0007"."""
    digits = re.fullmatch(r"\s*([0-9]{1,4})\s*", str(value))
    if digits is None:
        raise ValueError(f"invalid version {value!r}: a version has one to four digits")
    return f"{int(digits[1]):04}"


class MigrationRunner:
    """The verbs of the `iceberg-ops` program, for one namespace. They print as it does.

    A bad target raises ValueError, and a missing folder FileNotFoundError. A revision that
    fails raises RuntimeError, with the revision's own exception as its cause. `allow` names
    problems to go ahead in spite of, such as "edited", as the flag `--allow` does.
    """

    def __init__(
        self,
        catalog: Catalog,
        namespace: str,
        meta_namespace: str = DEFAULT_META_NAMESPACE,
        migrations_dir: str | os.PathLike[str] = DEFAULT_MIGRATIONS_DIR,
    ) -> None:
        self._catalog = catalog
        self._namespace = namespace
        self._meta_namespace = meta_namespace
        self._migrations_dir = migrations_dir

    def status(self) -> None:
        """Print each revision with its state."""
        self._run("status")

    def history(self) -> None:
        """Print what the catalog records. Needs no revision files."""
        self._run("history")

    def plan(self, target: str | int | None = None, *, allow: Iterable[str] = ()) -> None:
        """Print what `migrate` would do, and change nothing."""
        self._run("plan", target, allow)

    def migrate(self, target: str | int | None = None, *, allow: Iterable[str] = ()) -> None:
        """Apply the revisions that are not applied, up to `target` if given."""
        self._run("migrate", target, allow)

    def rollback(
        self, steps: int = 1, target: str | int | None = None, *, allow: Iterable[str] = ()
    ) -> None:
        """Undo the last `steps` revisions, or else all above `target`; "0000" undoes all."""
        self._run("rollback", target, allow, steps=steps if target is None else None)

    def stamp(self, target: str | int | None = None, *, allow: Iterable[str] = ()) -> None:
        """Record revisions as applied without running them."""
        self._run("stamp", target, allow)

    def check(self) -> None:
        """Raise RuntimeError if the files, the history and the tables disagree."""
        self._run("check")

    def _run(
        self,
        verb: str,
        target: str | int | None = None,
        allow: Iterable[str] = (),
        steps: int | None = None,
    ) -> None:
        allowed = [allow] if isinstance(allow, str) else list(allow)
        version = None if target is None else normalize_version(target)
        request = {
            "call": "runner",
            "verb": verb,
            "arguments": without_none(target=version, steps=steps, allow=allowed or None),
            "namespace": self._namespace,
            "meta_namespace": self._meta_namespace,
            "migrations_dir": os.path.abspath(self._migrations_dir),
            "private": lives_in_memory(self._catalog),
        }
        host = CodeHost(Catalogs(self._catalog))
        try:
            _warn(host.call(request)["warnings"])
        except CoreError as error:
            _warn(error.warnings)
            raise _exception(verb, error, host.failure) from host.failure


def _exception(verb: str, error: CoreError, cause: BaseException | None) -> BaseException:
    if cause is None or error.type in ("ConcurrentMigrationError", "KeyboardInterrupt"):
        return exception_for(error)
    # Callers tell a revision that cannot be undone from one whose undoing went wrong.
    if verb == "rollback" and isinstance(cause, NotImplementedError):
        return NotImplementedError(str(error))
    return RuntimeError(str(error))


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        logger.warning("%s", warning)
