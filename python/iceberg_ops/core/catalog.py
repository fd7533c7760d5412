"""Opens PyIceberg catalogs by kind."""

from __future__ import annotations

import os
import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from iceberg_ops._errors import install_hint

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

LOCAL_DB_PATH = "local_data/iceberg_catalog.db"
LOCAL_WH_DIR = "local_data/iceberg_warehouse"

_PYICEBERG_TYPES = {
    "sqlite": "sql",
    "memory": "sql",
    "glue": "glue",
    "hive": "hive",
    "rest": "rest",
    "s3tables": "rest",
}
_SQLITE_MAGIC = b"SQLite format 3\0"


def default_local_paths(base_dir: str | os.PathLike[str] | None = None) -> tuple[str, str]:
    """The local catalog's file and its warehouse, under `base_dir` or the current folder."""
    base = Path(os.path.abspath("." if base_dir is None else base_dir))
    return str(base / LOCAL_DB_PATH), str(base / LOCAL_WH_DIR)


class CatalogFactory:
    @staticmethod
    def build(
        kind: str = "sqlite",
        *,
        reset: bool = False,
        db_path: str | os.PathLike[str] | None = None,
        warehouse_dir: str | os.PathLike[str] | None = None,
        **kwargs: Any,
    ) -> Catalog:
        """Open a catalog of the kind sqlite, memory, glue, hive, rest or s3tables.

        `catalog_name` names it, and any other keyword is a property. `reset` first deletes a
        sqlite catalog's file and its whole warehouse; the other kinds ignore it.
        """
        kind = kind.lower()
        if kind not in _PYICEBERG_TYPES:
            kinds = ", ".join(_PYICEBERG_TYPES)
            raise NotImplementedError(f"there is no catalog kind {kind!r}; there are {kinds}")
        name = kwargs.pop("catalog_name", "local" if kind == "sqlite" else kind)
        warehouse = None if warehouse_dir is None else os.fspath(warehouse_dir)
        local = _PYICEBERG_TYPES[kind] == "sql"
        if local and kwargs.keys() & {"uri", "warehouse"}:
            raise ValueError(
                f"a {kind} catalog takes db_path and warehouse_dir, not uri or warehouse"
            )
        if not local and db_path is not None:
            raise ValueError(f"a {kind} catalog has no db_path; only sqlite has")
        try:
            if kind == "sqlite":
                return _sqlite(name, db_path, warehouse, reset, kwargs)
            if kind == "memory":
                folder = warehouse or tempfile.mkdtemp(prefix="iceberg-ops-memory-")
                return _sql_catalog(name, "sqlite://", _warehouse_folder(folder), kwargs)
            return _remote(kind, name, warehouse, kwargs)
        except ImportError as missing:
            hint = install_hint("sqlite" if local else kind)
            raise ImportError(f"a {kind} catalog cannot be opened ({missing}); {hint}") from missing


def _sqlite(
    name: str,
    db_path: str | os.PathLike[str] | None,
    warehouse: str | None,
    reset: bool,
    properties: dict[str, Any],
) -> Catalog:
    database = Path(os.path.abspath(LOCAL_DB_PATH if db_path is None else db_path))
    folder = _warehouse_folder(LOCAL_WH_DIR if warehouse is None else warehouse)
    if "?" in str(database):
        raise ValueError(f"db_path {database} has a '?', at which its URI would end")
    if reset:
        _delete(database, folder.resolve())
    database.parent.mkdir(parents=True, exist_ok=True)
    return _sql_catalog(name, f"sqlite:///{database}", folder, properties)


def _warehouse_folder(warehouse: str) -> Path:
    if "://" in warehouse:
        raise ValueError("warehouse_dir must be a local folder, not a URI")
    folder = os.path.abspath(warehouse)
    if set(folder) & set("#?"):
        raise ValueError(f"warehouse_dir {folder} has a '#' or '?', at which its URI would end")
    return Path(folder)


def _sql_catalog(name: str, uri: str, warehouse: Path, properties: dict[str, Any]) -> Catalog:
    from pyiceberg.catalog.sql import SqlCatalog

    warehouse.mkdir(parents=True, exist_ok=True)
    return SqlCatalog(name, **properties, uri=uri, warehouse=f"file://{warehouse}")


def _delete(database: Path, warehouse: Path) -> None:
    if any(kept.resolve().is_relative_to(warehouse) for kept in (Path.cwd(), Path.home())):
        raise ValueError(f"will not reset {warehouse}, which holds the current or the home folder")
    if warehouse.exists() and not warehouse.is_dir():
        raise ValueError(f"will not reset {warehouse}, which is not a folder")
    if database.exists() and not _is_sqlite(database):
        raise ValueError(f"will not reset {database}, which is not a SQLite file")
    # A journal left behind would be replayed into the new database.
    for suffix in ("", "-journal", "-wal", "-shm"):
        Path(f"{database.resolve()}{suffix}").unlink(missing_ok=True)
    if warehouse.exists():
        shutil.rmtree(warehouse)


def _is_sqlite(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_MAGIC)) in (b"", _SQLITE_MAGIC)


def _remote(kind: str, name: str, warehouse: str | None, given: dict[str, Any]) -> Catalog:
    from pyiceberg.catalog import load_catalog
    from pyiceberg.exceptions import NotInstalledError

    defaults = {} if warehouse is None else {"warehouse": warehouse}
    if kind == "s3tables":
        if find_spec("boto3") is None:
            raise ImportError("signing requests needs boto3")
        defaults |= {"rest.sigv4-enabled": "true", "rest.signing-name": "s3tables"}
        if region := given.pop("region", None):
            defaults["rest.signing-region"] = region
    try:
        return load_catalog(name, **(defaults | given), type=_PYICEBERG_TYPES[kind])
    except NotInstalledError as missing:
        raise ImportError(str(missing)) from missing
