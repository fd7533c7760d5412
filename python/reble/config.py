"""A typed, read-only view of reble.yml, which the core has already read and checked."""

from __future__ import annotations

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any


@dataclass(frozen=True)
class WarehouseConfig:
    catalog: CatalogConfig
    namespace: str
    default_base: str


class CatalogConfig(SimpleNamespace):
    """The catalog's keys, as attributes."""

    type: str

    def __repr__(self) -> str:
        # The other values may be secrets.
        return f"CatalogConfig(type={self.type!r}, ...)"


@dataclass(frozen=True)
class LineageConfig:
    models_path: str
    dialect: str


@dataclass(frozen=True)
class BranchingConfig:
    git_sync: bool
    pin_inputs: bool
    tag_prefix: str
    ttl_days: int
    name_sanitization: dict[str, str]


@dataclass(frozen=True)
class DiffConfig:
    keys: dict[str, list[str]]
    on_missing_key: str
    max_rows_dumped: int


@dataclass(frozen=True, repr=False)
class StateConfig:
    store: str
    uri: str | None


@dataclass(frozen=True, repr=False)
class EnginesConfig:
    duckdb: dict[str, Any]
    spark: dict[str, Any]


@dataclass(frozen=True)
class ComputePolicy:
    prefer: str


@dataclass(frozen=True)
class Config:
    version: int
    warehouse: WarehouseConfig
    lineage: LineageConfig
    branching: BranchingConfig
    diff: DiffConfig
    state: StateConfig
    engines: EnginesConfig
    compute_policy: ComputePolicy


def config_from(settings: dict[str, Any], catalog_properties: dict[str, str]) -> Config:
    """Type the core's settings, in which every scalar is text, and fill in the defaults."""

    def setting(path: str, default: Any) -> Any:
        value: Any = settings
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return default if value is None else value

    def flag(path: str) -> bool:
        return setting(path, "true").lower() in ("true", "yes", "on", "1")

    replacements = setting("branching.name_sanitization", {"/": "__", " ": "_"})
    if isinstance(replacements.get("replace"), dict):
        replacements = replacements["replace"]
    return Config(
        version=int(setting("version", 1)),
        warehouse=WarehouseConfig(
            catalog=CatalogConfig(**(catalog_properties | setting("warehouse.catalog", {}))),
            namespace=setting("warehouse.namespace", "default"),
            default_base=setting("warehouse.default_base", "main"),
        ),
        lineage=LineageConfig(
            models_path=setting("lineage.models_path", "models"),
            dialect=setting("lineage.dialect", "duckdb"),
        ),
        branching=BranchingConfig(
            git_sync=flag("branching.git_sync"),
            pin_inputs=flag("branching.pin_inputs"),
            tag_prefix=setting("branching.tag_prefix", "reble_pin__"),
            ttl_days=int(setting("branching.ttl_days", 14)),
            name_sanitization=replacements,
        ),
        diff=DiffConfig(
            keys={model: _columns(key) for model, key in setting("diff.keys", {}).items()},
            on_missing_key=setting("diff.on_missing_key", "hash"),
            max_rows_dumped=int(setting("diff.max_rows_dumped", 1000)),
        ),
        state=StateConfig(setting("state.store", "local"), setting("state.uri", None)),
        engines=EnginesConfig(setting("engines.duckdb", {}), setting("engines.spark", {})),
        compute_policy=ComputePolicy(setting("compute_policy.prefer", "duckdb")),
    )


def _columns(key: str | list[str]) -> list[str]:
    return [name.strip() for name in key.split(",")] if isinstance(key, str) else key
