"""The upkeep of `reble maintain`, for one PyIceberg table on any catalog and store."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from iceberg_ops._table_command import TableCommand, result_from
from reble._bridge import Message

if TYPE_CHECKING:
    from pyiceberg.table import Table

__all__ = [
    "CompactionResult",
    "ExpireResult",
    "HealthReport",
    "OrphanResult",
    "compact_small_files_streaming",
    "expire_snapshots",
    "remove_orphan_files",
    "table_health_report",
]

logger = logging.getLogger(__name__)

_FOLDERS = {"data", "metadata"}


@dataclass(frozen=True)
class ExpireResult:
    total_snapshots: int
    expired_count: int
    retained_count: int
    expired_ids: list[int]
    protected_ids: list[int]
    expired_refs: list[str] = field(default_factory=list)
    files_deleted: int = 0
    bytes_deleted: int = 0
    failed_paths: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class CompactionResult:
    """`skipped` means that no data file was rewritten, or on a dry run would be."""

    files_before: int
    files_after: int
    bytes_before: int
    bytes_after: int
    files_rewritten: int
    skipped: bool


@dataclass(frozen=True)
class OrphanResult:
    referenced_count: int
    orphan_count: int
    orphan_bytes: int
    orphan_paths: list[str]
    deleted: bool
    failed_paths: list[str]


@dataclass(frozen=True)
class HealthReport:
    total_files: int
    total_size_bytes: int
    avg_file_size_bytes: int
    min_file_size_bytes: int
    max_file_size_bytes: int
    small_file_count: int
    small_file_percentage: float
    snapshot_count: int
    oldest_snapshot_age_hours: float
    partition_field_count: int
    recommendations: list[str]
    delete_file_count: int = 0
    manifest_count: int = 0


def expire_snapshots(
    table: Table,
    *,
    max_age_hours: float | None = None,
    min_snapshots: int | None = None,
    dry_run: bool = False,
    keep_files: bool = True,
    keep_refs: bool = True,
) -> ExpireResult:
    """Remove old snapshots. The limits default to `history.expire.*`, then to 120 hours and 1.

    `keep_files=False` also deletes the files that only they reach, and `keep_refs=False` removes
    the tags and branches that are past their own age limit.
    """
    entry = _unless_refused(
        "maintain expire",
        table,
        older_than=_quantity(max_age_hours, "h"),
        retain_last=min_snapshots,
        dry_run=dry_run,
        keep_files=keep_files,
        keep_refs=keep_refs,
    )
    return result_from(ExpireResult, entry)


def compact_small_files_streaming(
    table: Table,
    *,
    target_size_mb: float = 512,
    min_file_count: int = 5,
    max_table_size_bytes: int | None = None,
    sort_by_iceberg_order: bool = True,
    dry_run: bool = False,
) -> CompactionResult:
    """Merge the small files of each partition that has `min_file_count` of them, or deletes."""
    entry = TableCommand("maintain compact", table, logger).run_upkeep(
        target_size=_quantity(target_size_mb, "MB"),
        min_files=min_file_count,
        max_table_size=_quantity(max_table_size_bytes, "B"),
        sort_by=None if sort_by_iceberg_order else "none",
        dry_run=dry_run,
    )
    if entry["status"] != "skipped":
        return result_from(CompactionResult, entry, skipped=entry["files_rewritten"] == 0)
    health = table_health_report(table)
    files, size = health.total_files, health.total_size_bytes
    return CompactionResult(files, files, size, size, files_rewritten=0, skipped=True)


def remove_orphan_files(
    table: Table,
    *,
    older_than_hours: float = 72,
    sweep: Iterable[str] = ("data", "metadata"),
    dry_run: bool = True,
) -> OrphanResult:
    """List the files that no metadata reaches, and with `dry_run=False` delete them."""
    folders = {sweep} if isinstance(sweep, str) else set(sweep)
    if not folders or not folders <= _FOLDERS:
        raise ValueError(f"sweep takes 'data', 'metadata' or both, not {sorted(folders)}")
    entry = _unless_refused(
        "maintain orphans",
        table,
        older_than=_quantity(older_than_hours, "h"),
        only=None if folders == _FOLDERS else folders.pop(),
        delete=not dry_run,
    )
    return result_from(OrphanResult, entry)


def table_health_report(table: Table, small_file_threshold_mb: float = 100) -> HealthReport:
    """Count files and snapshots from metadata alone, and say what would help."""
    entry = _unless_refused(
        "maintain health", table, small_file_size=_quantity(small_file_threshold_mb, "MB")
    )
    advice = [
        each["problem"] + (f": run {each['command']}" if each["command"] else "")
        for each in entry["recommendations"]
    ]
    return result_from(HealthReport, entry, recommendations=advice)


def _unless_refused(command: str, table: Table, /, **arguments: Any) -> Message:
    """A sweep of a namespace skips a table, but a caller who names one must hear of it."""
    entry = TableCommand(command, table, logger).run_upkeep(**arguments)
    if entry["status"] == "skipped":
        raise ValueError(f"table {entry['table']} was left alone: {entry['reason']}")
    return entry


def _quantity(amount: float | None, unit: str) -> str | None:
    # The core reads no exponent.
    return None if amount is None else f"{amount:.9f}".rstrip("0").rstrip(".") + unit
