"""What templates see as `target`. No credential of a profile is ever read."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from dbt.clients.yaml_helper import load_yaml_text
from dbt.config.renderer import ProfileRenderer
from dbt.config.utils import parse_cli_vars
from dbt_common.context import set_invocation_context

from reble._bridge import Message
from reble._engines.failure import Failure
from reble.errors import EXIT_CONFIG

_NAME_WITHOUT_PROFILE = "prod"
_DATABASE_FIELDS = ("database", "dbname", "project", "catalog")
_SHOWN_FIELDS = ("role", "warehouse", "location")
_DIALECTS = ("snowflake", "bigquery", "spark", "databricks", "postgres", "redshift", "trino")


def typed_vars(phrases: list[str]) -> Message:
    """Each is a mapping in YAML, as for dbt, or NAME=VALUE."""
    values: Message = {}
    for phrase in phrases:
        name, equals, value = phrase.partition("=")
        try:
            values |= parse_cli_vars(
                f"{name}: {value}" if equals and name.isidentifier() else phrase
            )
        except Exception:
            raise Failure(
                f"--vars cannot read '{phrase[:60]}'",
                "write it as in: --vars '{vat: 0.19, country: de}'",
                code=EXIT_CONFIG,
            ) from None
    return values


def profile_file(settings: Message) -> Path:
    """The one that a team shares. A person's own would give each colleague other tables."""
    return Path(settings["folder"], os.environ.get("DBT_PROFILES_DIR", ""), "profiles.yml")


def _read_output(settings: Message, file: Path, cli_vars: Message) -> Message:
    """Empty if the file has no profile for the project."""
    render = ProfileRenderer(cli_vars).render_value

    def read(path: Path) -> Any:
        return (path.is_file() and load_yaml_text(path.read_text("utf-8-sig"), path)) or {}

    profile_name = render(read(Path(settings["folder"], "dbt_project.yml")).get("profile"))
    profile = read(file).get(profile_name)
    if not profile:
        return {}
    outputs = profile.get("outputs") or {}
    name = settings["target"] or os.environ.get("DBT_TARGET") or render(profile.get("target"))
    name = name or "default"
    if name not in outputs:
        raise Failure(
            f"{file.name}: the profile {profile_name} has no target {name}",
            f"set dbt.target in reble.yml to one of: {', '.join(outputs)}",
            code=EXIT_CONFIG,
        )
    output = outputs[name]
    kind = render(output.get("type"))
    schema = render(output.get("schema") or output.get("dataset"))
    database = render(next((output[key] for key in _DATABASE_FIELDS if key in output), None))
    if kind == "duckdb" and not database:
        database = Path(render(output.get("path", ":memory:")).split("?")[0]).stem.strip(":")
    return {
        "database": database,
        "name": name,
        "profile_name": profile_name,
        "type": kind,
        "schema": schema or ("main" if kind == "duckdb" else None),
        "settings": output.get("settings") or {},
        "shown": {
            key: output[key] for key in _SHOWN_FIELDS if "{" not in str(output.get(key, "{"))
        },
    }


def read_target(settings: Message, cli_vars: Message) -> Message:
    output = _read_output(settings, profile_file(settings), cli_vars)
    return {
        "name": settings["target"] or os.environ.get("DBT_TARGET") or _NAME_WITHOUT_PROFILE,
        "profile_name": "reble",
        "settings": {},
        "shown": {},
        **output,
        "database": str(settings["database"] or output.get("database") or settings["catalog"]),
        "schema": str(output.get("schema") or settings["namespace"]),
    }


def propose(settings: Message) -> Message:
    """What `init` writes to reble.yml, for which a person's own profile may speak too."""
    set_invocation_context(os.environ)
    shared = profile_file(settings)
    for file in (shared, Path.home() / ".dbt/profiles.yml"):
        if output := _read_output(settings, file, {}):
            return {
                "profile": str(file),
                "is_shared": file == shared,
                "target": output["name"],
                "database": output["database"],
                "namespace": output["schema"],
                "dialect": output["type"] if output["type"] in _DIALECTS else None,
            }
    return {}
