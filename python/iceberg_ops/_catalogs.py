"""The PyIceberg catalogs that a host serves, each opened at its first use."""

from __future__ import annotations

import json
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from iceberg_ops._errors import describe
from reble._bridge import Message
from reble.errors import EXIT_CONFIG, EXIT_ERROR

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

SOURCE_SPEC: Message = {"object": "source"}


class Catalogs:
    """A catalog is named by `{"name", "properties"}`, or is one of the caller's objects.

    None names `own`, and SOURCE_SPEC names `source`, which a copy reads from.
    """

    def __init__(self, own: Catalog | None = None, source: Catalog | None = None) -> None:
        self._own = own
        self._opened: dict[str, Catalog] = {} if source is None else {_key(SOURCE_SPEC): source}
        self._lock = threading.Lock()

    def get(self, spec: Message | None) -> Catalog:
        if spec is None:
            if self._own is None:
                raise ValueError("no catalog was given")
            return self._own
        with self._lock:
            key = _key(spec)
            if key not in self._opened:
                self._opened[key] = _open(spec["name"], spec["properties"])
            return self._opened[key]

    def properties(self, spec: Message | None) -> Mapping[str, Any]:
        """What is known of a catalog's properties without opening it."""
        catalog = self._own if spec is None else self._opened.get(_key(spec))
        return {**(spec or {}).get("properties", {}), **getattr(catalog, "properties", {})}

    def redact(self, spec: Message | None, text: str) -> str:
        """Put each property's name in place of its value, since any of them may be a secret."""
        names: dict[str, str] = {}
        for name, value in self.properties(spec).items():
            if name != "type" and isinstance(value, str):
                names |= dict.fromkeys(_secret_parts(name, value), name)
        if not names:
            return text
        values = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        return re.sub(rf"(?<!\w)(?:{values})(?!\w)", lambda found: f"<{names[found[0]]}>", text)

    def error_for(self, spec: Message | None, failure: Exception) -> Message:
        """The body of the error reply for a failure to open or use the catalog."""
        error = describe(failure)
        reason = self.redact(spec, error["message"])
        if isinstance(failure, NotImplementedError):
            reason = reason or "PyIceberg does not implement this for the catalog's type"
            return error | {"message": reason, "code": EXIT_ERROR}
        message = f"cannot use the catalog: {error['type']}: {reason}"
        return error | {"message": message, "code": EXIT_CONFIG}


def lives_in_memory(catalog: Catalog) -> bool:
    """Whether each thread would see another database, as with SQLite's `:memory:`."""
    url = getattr(getattr(catalog, "engine", None), "url", None)
    if url is None or url.get_backend_name() != "sqlite":
        return False
    return not url.database or ":memory:" in url.database or url.query.get("mode") == "memory"


def _key(spec: Message) -> str:
    return json.dumps(spec, sort_keys=True)


def _secret_parts(name: str, value: str) -> list[str]:
    parts = [value, *re.findall(r"://[^/:@]*:([^@]+)@", value)]
    if name == "credential":
        parts += value.split(":")
    return [part for part in parts if part]


def _with_nested_auth(flat: dict[str, str]) -> dict[str, Any]:
    """The core flattens `auth`, and PyIceberg reads it only as a mapping."""
    kind = flat.get("auth.type")
    if kind is None:
        return flat
    prefix = f"auth.{kind}."
    own = {key.removeprefix(prefix): value for key, value in flat.items() if key.startswith(prefix)}
    return flat | {"auth": {"type": kind, "impl": flat.get("auth.impl"), kind: own}}


def _open(name: str, flat: dict[str, str]) -> Catalog:
    from pyiceberg.catalog import load_catalog

    properties = _with_nested_auth(flat)
    uri = properties.get("uri", "")
    issuer = properties.get("oauth2-server-uri", uri)
    if uri.startswith("http") and urlsplit(issuer)[:2] != urlsplit(uri)[:2]:
        from iceberg_ops._rest_catalog import CatalogWithSeparateIssuer

        return CatalogWithSeparateIssuer(name, **properties)
    if properties.get("type") != "in-memory":
        return load_catalog(name, **properties)
    # The core calls from several threads, and only a file looks the same to all of them.
    folder = tempfile.mkdtemp(prefix="reble-catalog-")
    backed = {
        "warehouse": f"file://{folder}/warehouse",
        **properties,
        "uri": f"sqlite:///{folder}/catalog.db",
    }
    try:
        catalog = load_catalog(name, **backed)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(catalog, shutil.rmtree, folder, ignore_errors=True)
    return catalog
