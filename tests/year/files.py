"""The models as the files of a native project, or of a dbt one."""

import json
from collections.abc import Iterable
from datetime import timedelta

from servers import ACCESS_KEY, REGION, SECRET_KEY

from year.clock import FIRST_DAY
from year.models import LOOKBACK_DAYS, SPACE, Model

START = FIRST_DAY - timedelta(days=7)
DBT_CONFIG = {
    "table": "materialized='table'",
    "append": "materialized='incremental', incremental_strategy='append'",
    "merge": "materialized='incremental', incremental_strategy='merge', unique_key='id'",
    "delete+insert": "materialized='incremental', incremental_strategy='delete+insert', "
    "unique_key='day'",
    "history": "unique_key='id', strategy='check', check_cols='all', hard_deletes='invalidate'",
}
SCHEMA_MACRO = """{% macro generate_schema_name(custom, node) -%}
{{ custom or target.schema }}
{%- endmacro %}
"""


def project_files(models: Iterable[Model], sources: Iterable[str], is_dbt: bool) -> dict[str, str]:
    catalog = {
        "type": "rest",
        "uri": "${CATALOG_URL}",
        "s3.endpoint": "${STORAGE_URL}",
        "s3.region": REGION,
        "s3.access-key-id": ACCESS_KEY,
        "s3.secret-access-key": SECRET_KEY,
    }
    config = {
        "version": 1,
        "warehouse": {"catalog": catalog, "namespace": SPACE},
        # Tables this small would otherwise always be built in full.
        "compute_policy": {"incremental": "always"},
        "engines": {"duckdb": {"settings": {"autoinstall_known_extensions": "false"}}},
    }
    files = {"reble.yml": json.dumps(config), ".gitignore": ".reble/\n"}
    if is_dbt:
        tables = [{"name": name.removeprefix("raw.")} for name in sources]
        files["dbt_project.yml"] = "name: shop\nprofile: shop\n"
        files["models/sources.yml"] = json.dumps({"sources": [{"name": "raw", "tables": tables}]})
        files["macros/schema.sql"] = SCHEMA_MACRO
    return files | dict(model_file(model, is_dbt) for model in models)


def model_file(model: Model, is_dbt: bool) -> tuple[str, str]:
    """Its path and its text."""
    return _dbt_file(model) if is_dbt else _native_file(model)


def _native_file(model: Model) -> tuple[str, str]:
    header = {"model": model.name, "kind": model.kind}
    if model.key:
        header |= {"key": model.key}
    if model.key and model.kind == "table":
        header |= {"unique": model.key}
    if model.kind == "by_time":
        header |= {"time": "day(day)", "start": str(START), "lookback": str(LOOKBACK_DAYS)}
    lines = [f"-- {entry}: {value}" for entry, value in header.items()]
    return f"models/{model.name.replace('.', '/')}.sql", "\n".join([*lines, model.query(), ""])


def _dbt_file(model: Model) -> tuple[str, str]:
    space, name = model.name.split(".")
    query = model.query(r"{{ \1('\2') }}").replace("{{ raw(", "{{ source('raw', ")
    for other in ("stg", "marts", SPACE):
        query = query.replace(f"{{{{ {other}(", "{{ ref(")
    text = f"{{{{ config(schema='{space}', {DBT_CONFIG[model.kind]}) }}}}\n{query}\n"
    if model.kind == "history":
        return f"snapshots/{name}.sql", f"{{% snapshot {name} %}}\n{text}{{% endsnapshot %}}\n"
    return f"models/{space}/{name}.sql", text
