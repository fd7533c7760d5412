"""Schema migrations for Apache Iceberg. Start from `iceberg_ops.runner.MigrationRunner`."""

from reble._bridge import core_version

__all__ = ["__version__"]

__version__: str


def __getattr__(name: str) -> str:
    # On demand, so that the worker process never loads the extension.
    if name == "__version__":
        return core_version()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
