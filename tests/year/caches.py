"""How much the checkouts keep in `.reble/`."""

from collections.abc import Iterable
from pathlib import Path

from year import Fault


def cache_sizes(roots: Iterable[Path], tables: int) -> dict[str, float]:
    """Cached metadata takes months to reach its limit, so it is held to that and not to a trend."""
    files: list[Path] = []
    for root in roots:
        files += [file for file in root.glob(".reble/**/*") if file.is_file()]
        if (cached := len(list(root.glob(".reble/cache/metadata/*")))) > tables:
            raise Fault(f"{root.name} caches {cached} metadata files for {tables} tables")
    return {
        "files but cached metadata": sum(file.parent.name != "metadata" for file in files),
        "bytes": sum(file.stat().st_size for file in files),
    }
