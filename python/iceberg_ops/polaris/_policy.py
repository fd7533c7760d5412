"""A policy, and how it is read from an answer of Polaris."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from iceberg_ops.polaris._client import Namespace, PolarisClient, PolarisError


@dataclass(frozen=True)
class Policy:
    """`content` is parsed JSON. Text that is no JSON stays text, and fails when dispatched."""

    name: str
    policy_type: str
    content: Any = field(default_factory=dict)
    description: str | None = None
    inheritable: bool = True
    version: int | None = None


def parse_policy(raw: Mapping[str, Any]) -> Policy:
    """From the JSON of Polaris. ValueError if the name or the type is missing."""
    if not isinstance(raw, Mapping):
        raise ValueError(f"a policy is a JSON object, not {raw!r}")
    raw = raw.get("policy", raw)
    name, kind = raw.get("name"), raw.get("policy-type", raw.get("type"))
    if not (name and kind and isinstance(name, str) and isinstance(kind, str)):
        raise ValueError(f"a policy needs a name and a policy-type, and this has {sorted(raw)}")
    content = raw.get("content") or {}
    if isinstance(content, str):
        with suppress(ValueError):
            content = json.loads(content)
    return Policy(
        name,
        kind,
        content,
        raw.get("description"),
        raw.get("inheritable", True),
        raw.get("version"),
    )


def fetch_table_policies(client: PolarisClient, namespace: Namespace, table: str) -> list[Policy]:
    """Every policy that applies to the table."""
    answer = client.list_applicable_policies_for_table(namespace, table)
    try:
        return [parse_policy(raw) for raw in answer]
    except ValueError as failure:
        raise PolarisError(f"Polaris gave a policy that cannot be read: {failure}") from failure
