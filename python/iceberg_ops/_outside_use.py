"""Notices a revision that reaches past `ctx`: to a catalog of its own, a server or a program."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

OUTSIDE_EVENTS = frozenset({"socket.connect", "sqlite3.connect", "subprocess.Popen", "os.system"})

_watch = threading.local()


@contextmanager
def watching(on_use: Callable[[], object], *, any_effect: bool) -> Iterator[None]:
    """Calls `on_use` before this thread first runs a method of a PyIceberg catalog.

    With `any_effect`, also before it opens a connection or starts a program.
    """
    if any_effect:
        _install_audit_hook()
    _watch.on_use, _watch.any_effect = on_use, any_effect
    # Catalogs may have been opened at import, or in any subclass, so only a profiler sees them all.
    if sys.getprofile() is None:
        sys.setprofile(_on_call)
    try:
        yield
    finally:
        stop_watching()


@contextmanager
def unwatched() -> Iterator[None]:
    """For the time in which the core works, since it may call a catalog on this thread."""
    on_use, _watch.on_use = getattr(_watch, "on_use", None), None
    try:
        yield
    finally:
        _watch.on_use = on_use


def stop_watching() -> None:
    _watch.on_use = None
    if sys.getprofile() is _on_call:
        sys.setprofile(None)


def _report() -> None:
    on_use = _watch.on_use
    stop_watching()
    on_use()


def _on_call(frame: FrameType, event: str, _argument: object) -> None:
    if event != "call" or _watch.on_use is None:
        return
    if frame.f_globals.get("__name__", "").startswith("pyiceberg.catalog"):
        catalog = getattr(sys.modules.get("pyiceberg.catalog"), "Catalog", ())
        if isinstance(frame.f_locals.get("self"), catalog):
            _report()


def _on_audit(event: str, _arguments: object) -> None:
    if event in OUTSIDE_EVENTS and getattr(_watch, "on_use", None) and _watch.any_effect:
        _report()


@functools.cache
def _install_audit_hook() -> None:
    sys.addaudithook(_on_audit)
