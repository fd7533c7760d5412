"""Carries out policies on a table, through the core or through the caller's handlers."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from iceberg_ops._table_command import TableCommand, result_from
from iceberg_ops.polaris._policy import Policy

if TYPE_CHECKING:
    from pyiceberg.table import Table

logger = logging.getLogger("iceberg_ops.polaris")

# By policy type. Each is called as handler(table, policy, dry_run=...), and returns the details.
Handlers = Mapping[str, Callable[..., Mapping[str, Any] | None]]


@dataclass(frozen=True)
class DispatchResult:
    """A skipped policy counts as a success."""

    policy_name: str
    policy_type: str
    op: str | None = None
    success: bool = True
    skipped: bool = False
    skip_reason: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    error: str | None = None


def dispatch_policy(
    table: Table, policy: Policy, *, dry_run: bool = False, handlers: Handlers | None = None
) -> DispatchResult:
    """Carry out one policy. If it fails, the result says so."""
    return dispatch_policies(table, [policy], dry_run=dry_run, handlers=handlers)[0]


def dispatch_policies(
    table: Table,
    policies: Iterable[Policy],
    *,
    dry_run: bool = False,
    handlers: Handlers | None = None,
) -> list[DispatchResult]:
    """One result for each policy, in the order given. A failure does not stop the others.

    The four system policies run as compaction of data, then of metadata, expiry, and removal of
    orphans. `handlers` takes the place of all four, so a type that it lacks is skipped.
    """
    policies = list(policies)
    if handlers is not None:
        return [_by_handler(table, policy, dry_run, handlers) for policy in policies]
    if not policies:
        return []
    given = [{"name": p.name, "policy-type": p.policy_type, "content": p.content} for p in policies]
    entry = TableCommand("maintain policies", table, logger).run_upkeep(
        policies=json.dumps(given), dry_run=dry_run
    )
    if entry["status"] == "skipped":
        reason = entry["reason"]
        return [
            DispatchResult(p.name, p.policy_type, skipped=True, skip_reason=reason)
            for p in policies
        ]
    results = [result_from(DispatchResult, result) for result in entry["policies"]]
    return [_take(results, policy) for policy in policies]


def _take(results: list[DispatchResult], policy: Policy) -> DispatchResult:
    keys = [(result.policy_name, result.policy_type) for result in results]
    return results.pop(keys.index((policy.name, policy.policy_type)))


def _by_handler(table: Table, policy: Policy, dry_run: bool, handlers: Handlers) -> DispatchResult:
    result = DispatchResult(policy.name, policy.policy_type)
    handler = handlers.get(policy.policy_type)
    if handler is None:
        return replace(result, skipped=True, skip_reason="its type has no handler")
    result = replace(result, op=getattr(handler, "__name__", policy.policy_type))
    if isinstance(policy.content, Mapping) and policy.content.get("enable") is False:
        return replace(result, skipped=True, skip_reason="it is not enabled")
    try:
        return replace(result, details=dict(handler(table, policy, dry_run=dry_run) or {}))
    except Exception as failure:
        return replace(result, success=False, error=f"{type(failure).__name__}: {failure}")
