"""The commands of `reble`, as methods."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from iceberg_ops._catalogs import Catalogs
from iceberg_ops._code_host import CodeHost
from reble._bridge import CoreError, Message, call_core, without_none
from reble.config import Config, config_from
from reble.errors import ConfigError, error_for

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

Envelope = dict[str, Any]
# A list, or one text with commas.
Names = Sequence[str] | str
# A mapping, or texts of the form "left:right".
Pairs = Mapping[str, str] | Names
# Bytes, or a text such as "128MB".
Size = int | str
FilePath = str | os.PathLike[str]
# Called as on_event(name, **fields), perhaps from another thread.
EventCallback = Callable[..., object]


class Reble:
    """One project. Each method returns the envelope that `--json` prints for its command.

    A command that would exit with an error raises the `reble.errors` class for that code, with
    the envelope as its `payload`.
    """

    def __init__(self, project_root: FilePath | None = None, profile: str | None = None) -> None:
        self._profile = profile
        folder = os.path.realpath("." if project_root is None else project_root)
        try:
            config = call_core(without_none(call="config", folder=folder, profile=profile))
        except CoreError as error:
            raise error_for(error.code, str(error)) from None
        self.project_root = Path(config["root"])
        self.cfg: Config = config_from(config["settings"], config["catalog"]["properties"])
        self._catalog_spec: Message = config["catalog"]
        self._catalogs = Catalogs()

    @property
    def catalog(self) -> Catalog:
        """The project's catalog as a PyIceberg object, opened at the first use."""
        try:
            return self._catalogs.get(self._catalog_spec)
        except Exception as failure:
            error = CoreError(self._catalogs.error_for(self._catalog_spec, failure))
            raise ConfigError(str(error)) from None

    def run(
        self,
        models: Names | None = None,
        depth: int | None = None,
        dry_run: bool = False,
        engine: str | None = None,
        change_set: str | None = None,
        branch: str | None = None,
        refresh: bool = False,
        force: bool = False,
        on_event: EventCallback | None = None,
        *,
        exclude: Names | None = None,
        keep_going: bool = False,
        no_migrations: bool = False,
        lease_wait: int | None = None,
    ) -> Envelope:
        """Build edited models and their descendants on a branch."""
        return self._command(
            "run",
            on_event,
            models=_names(models),
            depth=depth,
            dry_run=dry_run,
            engine=engine,
            change_set=change_set,
            branch=branch,
            refresh=refresh,
            force=force,
            exclude=_names(exclude),
            keep_going=keep_going,
            no_migrations=no_migrations,
            lease_wait=lease_wait,
        )

    def diff(
        self,
        tables: Names | None = None,
        against: str = "base",
        schema_only: bool = False,
        rows: int | None = None,
        full: bool = False,
        change_set: str | None = None,
        branch: str | None = None,
        on_event: EventCallback | None = None,
        *,
        tolerance: float | None = None,
        ignore_columns: Names | None = None,
        exit_code: bool = False,
        format: str | None = None,
        output: FilePath | None = None,
        export: FilePath | None = None,
        export_format: str | None = None,
        engine: str | None = None,
    ) -> Envelope:
        """Show the rows and columns that the branch changes. `format` makes a report of them."""
        return self._command(
            "diff",
            on_event,
            tables=_names(tables),
            against=against,
            schema_only=schema_only,
            rows=rows,
            full=full,
            tolerance=tolerance,
            ignore_columns=_names(ignore_columns),
            exit_code=exit_code,
            format=format,
            output=_absolute(output),
            export=_absolute(export),
            export_format=export_format,
            engine=engine,
            change_set=change_set,
            branch=branch,
        )

    def estimate(
        self,
        models: Names | None = None,
        depth: int | None = None,
        change_set: str | None = None,
        branch: str | None = None,
        refresh: bool = False,
        *,
        exclude: Names | None = None,
        no_migrations: bool = False,
        engine: str | None = None,
    ) -> Envelope:
        """Size a run from metadata."""
        return self._command(
            "estimate",
            models=_names(models),
            depth=depth,
            change_set=change_set,
            branch=branch,
            refresh=refresh,
            exclude=_names(exclude),
            no_migrations=no_migrations,
            engine=engine,
        )

    def lineage(self, target: str | None = None) -> Envelope:
        """Show what a model or `model.column` comes from, and what reads it."""
        return self._command("lineage", target=target)

    def status(self, change_set: str | None = None, branch: str | None = None) -> Envelope:
        """Show un-run edits. Raises DriftError if main has moved under the branch."""
        return self._command("status", change_set=change_set, branch=branch)

    def promote(
        self,
        ff_only: bool = False,
        dry_run: bool = False,
        change_set: str | None = None,
        branch: str | None = None,
        *,
        expect: Sequence[str] | str | None = None,
        tolerance: float | None = None,
        ignore_columns: Names | None = None,
        abort: bool = False,
        engine: str | None = None,
        lease_wait: int | None = None,
    ) -> Envelope:
        """Publish the branch to main, and end it. `abort` takes back one that was cut off."""
        return self._command(
            "promote",
            ff_only=ff_only,
            dry_run=dry_run,
            change_set=change_set,
            branch=branch,
            expect=_names(expect),
            tolerance=tolerance,
            ignore_columns=_names(ignore_columns),
            abort=abort,
            engine=engine,
            lease_wait=lease_wait,
        )

    def check(
        self,
        models: Names | None = None,
        *,
        change_set: str | None = None,
        branch: str | None = None,
        engine: str | None = None,
    ) -> Envelope:
        """Run the data checks. Raises PromoteBlocked if one would stop a promote."""
        return self._command(
            "check", models=_names(models), change_set=change_set, branch=branch, engine=engine
        )

    def log(self, table: str | None = None, *, limit: int | None = None) -> Envelope:
        """List the promotes, or the states of one table."""
        return self._command("log", table=table, limit=limit)

    def revert(
        self,
        promote: str | None = None,
        *,
        keep_migrations: bool = False,
        dry_run: bool = False,
        lease_wait: int | None = None,
    ) -> Envelope:
        """Undo a promote, by default the latest, without asking."""
        return self._command(
            "revert",
            promote=promote,
            keep_migrations=keep_migrations,
            dry_run=dry_run,
            lease_wait=lease_wait,
        )

    def query(
        self,
        sql: str,
        *,
        limit: int | None = None,
        output: FilePath | None = None,
        format: str | None = None,
        change_set: str | None = None,
        branch: str | None = None,
    ) -> Envelope:
        """Run read-only SQL as the branch sees the warehouse. `output` sends the rows to a file."""
        return self._command(
            "query",
            sql=sql,
            limit=limit,
            output=_absolute(output),
            format=format,
            change_set=change_set,
            branch=branch,
        )

    def load(
        self,
        table: str,
        files: FilePath | Sequence[FilePath],
        *,
        mode: str = "append",
        partition_by: str | None = None,
    ) -> Envelope:
        """Load CSV, TSV, JSON Lines or Parquet files into an input table on main."""
        paths = [files] if isinstance(files, str | os.PathLike) else files
        return self._command(
            "load",
            table=table,
            files=[_absolute(path) for path in paths],
            mode=mode,
            partition_by=partition_by,
        )

    def branch_create(
        self, name: str, from_ref: str | None = None, change_set: str | None = None
    ) -> Envelope:
        """Start a branch by name, and bind the change-set to it."""
        return self._command("branch create", name=name, from_ref=from_ref, change_set=change_set)

    def branch_list(self) -> Envelope:
        """List everyone's open branches."""
        return self._command("branch list")

    def branch_show(self, name: str) -> Envelope:
        """List the Iceberg refs and pins of a branch."""
        return self._command("branch show", name=name)

    def branch_discard(self, name: str) -> Envelope:
        """Throw a branch away, without asking."""
        return self._command("branch discard", name=name)

    def gc(self, before_days: int | None = None, dry_run: bool = False) -> Envelope:
        """Discard branches that are past their time to live."""
        return self._command("gc", before_days=before_days, dry_run=dry_run)

    def schema_revision(
        self,
        message: str,
        *,
        format: str | None = None,
        autogenerate: bool = False,
        target_table: str | None = None,
        target_schema_yaml: FilePath | None = None,
        target_schema_arrow: str | None = None,
        contracts: FilePath | None = None,
        rename_hint: Pairs | None = None,
        baseline: bool = False,
        namespace: str | None = None,
    ) -> Envelope:
        """Write the next revision file. `rename_hint` maps old column names to new."""
        return self._command(
            "schema revision",
            message=message,
            format=format,
            autogenerate=autogenerate,
            target_table=target_table,
            target_schema_yaml=_absolute(target_schema_yaml),
            target_schema_arrow=target_schema_arrow,
            contracts=_absolute(contracts),
            rename_hint=_pairs(rename_hint),
            baseline=baseline,
            namespace=namespace,
        )

    def schema_plan(
        self,
        target: str | int | None = None,
        *,
        allow: Names | None = None,
        namespace: str | None = None,
    ) -> Envelope:
        """Show what the pending revisions would change."""
        return self._command(
            "schema plan", target=_text(target), allow=_names(allow), namespace=namespace
        )

    def schema_migrate(
        self,
        target: str | int | None = None,
        *,
        allow: Names | None = None,
        lease_wait: int | None = None,
        namespace: str | None = None,
        on_event: EventCallback | None = None,
    ) -> Envelope:
        """Apply the pending revisions, up to `target` if given."""
        return self._command(
            "schema migrate",
            on_event,
            target=_text(target),
            allow=_names(allow),
            lease_wait=lease_wait,
            namespace=namespace,
        )

    def schema_rollback(
        self,
        steps: int | None = None,
        target: str | int | None = None,
        *,
        dry_run: bool = False,
        allow: Names | None = None,
        lease_wait: int | None = None,
        namespace: str | None = None,
        on_event: EventCallback | None = None,
    ) -> Envelope:
        """Undo the newest revision, or `steps` of them, or all above `target`."""
        return self._command(
            "schema rollback",
            on_event,
            steps=steps,
            target=_text(target),
            dry_run=dry_run,
            allow=_names(allow),
            lease_wait=lease_wait,
            namespace=namespace,
        )

    def schema_status(self, *, namespace: str | None = None) -> Envelope:
        """List the revisions, and which are applied."""
        return self._command("schema status", namespace=namespace)

    def schema_history(self, *, namespace: str | None = None) -> Envelope:
        """Show the catalog's record of each revision."""
        return self._command("schema history", namespace=namespace)

    def schema_stamp(
        self,
        target: str | int | None = None,
        *,
        allow: Names | None = None,
        lease_wait: int | None = None,
        namespace: str | None = None,
    ) -> Envelope:
        """Record revisions as applied, without running them."""
        return self._command(
            "schema stamp",
            target=_text(target),
            allow=_names(allow),
            lease_wait=lease_wait,
            namespace=namespace,
        )

    def schema_check(
        self, *, contracts: FilePath | None = None, namespace: str | None = None
    ) -> Envelope:
        """Raise DriftError if files, history, tables and contracts disagree."""
        return self._command("schema check", contracts=_absolute(contracts), namespace=namespace)

    def maintain_health(
        self,
        tables: Names | None = None,
        *,
        small_file_size: Size | None = None,
        namespace: str | None = None,
        dry_run: bool = False,
        on_event: EventCallback | None = None,
    ) -> Envelope:
        """Report small files, delete files, snapshots and forgotten refs."""
        return self._command(
            "maintain health",
            on_event,
            tables=_names(tables),
            small_file_size=_text(small_file_size),
            namespace=namespace,
            dry_run=dry_run,
        )

    def maintain_expire(
        self,
        tables: Names | None = None,
        *,
        older_than: str | None = None,
        retain_last: int | None = None,
        max_ref_age: str | None = None,
        revert_window: str | None = None,
        keep_refs: bool = False,
        keep_files: bool = False,
        namespace: str | None = None,
        dry_run: bool = False,
        on_event: EventCallback | None = None,
    ) -> Envelope:
        """Remove old snapshots and their files, without asking. An age is such as "36h"."""
        return self._command(
            "maintain expire",
            on_event,
            tables=_names(tables),
            older_than=older_than,
            retain_last=retain_last,
            max_ref_age=max_ref_age,
            revert_window=revert_window,
            keep_refs=keep_refs,
            keep_files=keep_files,
            namespace=namespace,
            dry_run=dry_run,
        )

    def maintain_compact(
        self,
        tables: Names | None = None,
        *,
        target_size: Size | None = None,
        min_files: int | None = None,
        strategy: str | None = None,
        sort_by: str | None = None,
        revert_window: str | None = None,
        max_table_size: Size | None = None,
        namespace: str | None = None,
        dry_run: bool = False,
        on_event: EventCallback | None = None,
    ) -> Envelope:
        """Merge small files and manifests, and apply delete files."""
        return self._command(
            "maintain compact",
            on_event,
            tables=_names(tables),
            target_size=_text(target_size),
            min_files=min_files,
            strategy=strategy,
            sort_by=sort_by,
            revert_window=revert_window,
            max_table_size=_text(max_table_size),
            namespace=namespace,
            dry_run=dry_run,
        )

    def maintain_orphans(
        self,
        tables: Names | None = None,
        *,
        older_than: str | None = None,
        delete: bool = False,
        only: str | None = None,
        namespace: str | None = None,
        dry_run: bool = False,
        on_event: EventCallback | None = None,
    ) -> Envelope:
        """List the files that no metadata reaches. `delete` deletes them, without asking."""
        return self._command(
            "maintain orphans",
            on_event,
            tables=_names(tables),
            older_than=older_than,
            delete=delete,
            only=only,
            namespace=namespace,
            dry_run=dry_run,
        )

    def maintain_policies(
        self,
        tables: Names | None = None,
        *,
        polaris_url: str | None = None,
        polaris_catalog: str | None = None,
        polaris_token: str | None = None,
        polaris_client_id: str | None = None,
        polaris_client_secret: str | None = None,
        polaris_scope: str | None = None,
        polaris_realm: str | None = None,
        policies: Sequence[Mapping[str, Any]] | str | None = None,
        namespace: str | None = None,
        dry_run: bool = False,
        on_event: EventCallback | None = None,
    ) -> Envelope:
        """Carry out each table's Polaris policies. Raises PromoteBlocked if one fails."""
        return self._command(
            "maintain policies",
            on_event,
            tables=_names(tables),
            polaris_url=polaris_url,
            polaris_catalog=polaris_catalog,
            polaris_token=polaris_token,
            polaris_client_id=polaris_client_id,
            polaris_client_secret=polaris_client_secret,
            polaris_scope=polaris_scope,
            polaris_realm=polaris_realm,
            policies=policies if isinstance(policies, str | None) else json.dumps(policies),
            namespace=namespace,
            dry_run=dry_run,
        )

    def copy(
        self,
        source: str | None = None,
        destination: str | None = None,
        *,
        row_filter: str | None = None,
        source_snapshot: int | None = None,
        write_mode: str | None = None,
        upsert_keys: Names | None = None,
        column_mapping: Pairs | None = None,
        column_type: Pairs | None = None,
        on_missing_in_source: str | None = None,
        on_missing_in_dest: str | None = None,
        batch_rows: int | None = None,
        checkpoint: FilePath | None = None,
        verify: str | None = None,
        sample_size: int | None = None,
        verify_only: bool = False,
        force: bool = False,
        dry_run: bool = False,
        src_catalog: str | None = None,
        src_catalog_name: str | None = None,
        src_db_path: FilePath | None = None,
        src_warehouse: FilePath | None = None,
        src_namespace: str | None = None,
        src_table: str | None = None,
        dst_catalog: str | None = None,
        dst_catalog_name: str | None = None,
        dst_db_path: FilePath | None = None,
        dst_warehouse: FilePath | None = None,
        dst_namespace: str | None = None,
        dst_table: str | None = None,
        on_event: EventCallback | None = None,
    ) -> Envelope:
        """Copy rows into a table, without asking. Raises PromoteBlocked on a mismatch."""
        dst_kind = dst_catalog or (None if dst_catalog_name else src_catalog)
        return self._command(
            "copy",
            on_event,
            source=source,
            destination=destination,
            row_filter=row_filter,
            source_snapshot=source_snapshot,
            write_mode=write_mode,
            upsert_keys=_names(upsert_keys),
            column_mapping=_pairs(column_mapping),
            column_type=_pairs(column_type),
            on_missing_in_source=on_missing_in_source,
            on_missing_in_dest=on_missing_in_dest,
            batch_rows=batch_rows,
            checkpoint=_absolute(checkpoint),
            verify=verify,
            sample_size=sample_size,
            verify_only=verify_only,
            force=force,
            dry_run=dry_run,
            src_catalog=src_catalog,
            src_catalog_name=src_catalog_name,
            src_db_path=_absolute(src_db_path),
            src_warehouse=_warehouse(src_warehouse, src_catalog),
            src_namespace=src_namespace,
            src_table=src_table,
            dst_catalog=dst_catalog,
            dst_catalog_name=dst_catalog_name,
            dst_db_path=_absolute(dst_db_path),
            dst_warehouse=_warehouse(dst_warehouse, dst_kind),
            dst_namespace=dst_namespace,
            dst_table=dst_table,
        )

    def _command(
        self, name: str, on_event: EventCallback | None = None, /, **arguments: Any
    ) -> Envelope:
        request = without_none(
            call="command",
            name=name,
            arguments=without_none(**arguments),
            folder=str(self.project_root),
            profile=self._profile,
            events=on_event is not None,
            interpreter=sys.executable,
            packages=str(Path(__file__).parents[1]),
        )
        host = CodeHost(self._catalogs, on_event)
        try:
            result = host.call(request)
        except CoreError as error:
            raise error_for(error.code, str(error)) from None
        envelope: Envelope = result["envelope"]
        if result["exit_code"] != 0:
            message = "\n".join(envelope["errors"])
            raise error_for(result["exit_code"], message, envelope) from host.failure
        return envelope


def _names(names: Names | None) -> list[str] | str | None:
    if not names:
        return None
    return names if isinstance(names, str) else list(names)


def _pairs(pairs: Pairs | None) -> list[str] | str | None:
    if isinstance(pairs, Mapping):
        pairs = [f"{left}:{right}" for left, right in pairs.items()]
    return _names(pairs)


def _text(value: str | int | None) -> str | None:
    return None if value is None else str(value)


def _absolute(path: FilePath | None) -> str | None:
    """Paths start at the current folder, as everywhere in Python, and not at the project."""
    return None if path is None else os.path.abspath(path)


def _warehouse(place: FilePath | None, catalog_kind: str | None) -> str | None:
    """A folder for a SQLite catalog, and for any other a property that is passed on as it is."""
    if place is None or "://" in os.fspath(place) or catalog_kind != "sqlite":
        return None if place is None else os.fspath(place)
    return _absolute(place)
