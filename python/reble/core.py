"""The commands of `reble`, as methods."""

from __future__ import annotations

import os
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
            lease_wait=lease_wait,
        )

    def check(
        self,
        models: Names | None = None,
        *,
        change_set: str | None = None,
        branch: str | None = None,
    ) -> Envelope:
        """Run the data checks. Raises PromoteBlocked if one would stop a promote."""
        return self._command("check", models=_names(models), change_set=change_set, branch=branch)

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
        rename_hint: Mapping[str, str] | Names | None = None,
        baseline: bool = False,
        namespace: str | None = None,
    ) -> Envelope:
        """Write the next revision file. `rename_hint` maps old column names to new."""
        if isinstance(rename_hint, Mapping):
            rename_hint = [f"{old}:{new}" for old, new in rename_hint.items()]
        return self._command(
            "schema revision",
            message=message,
            format=format,
            autogenerate=autogenerate,
            target_table=target_table,
            target_schema_yaml=_absolute(target_schema_yaml),
            target_schema_arrow=target_schema_arrow,
            contracts=_absolute(contracts),
            rename_hint=_names(rename_hint),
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
            "schema plan", target=_version(target), allow=_names(allow), namespace=namespace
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
            target=_version(target),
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
            target=_version(target),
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
            target=_version(target),
            allow=_names(allow),
            lease_wait=lease_wait,
            namespace=namespace,
        )

    def schema_check(
        self, *, contracts: FilePath | None = None, namespace: str | None = None
    ) -> Envelope:
        """Raise DriftError if files, history, tables and contracts disagree."""
        return self._command("schema check", contracts=_absolute(contracts), namespace=namespace)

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


def _version(target: str | int | None) -> str | None:
    return None if target is None else str(target)


def _absolute(path: FilePath | None) -> str | None:
    """Paths start at the current folder, as everywhere in Python, and not at the project."""
    return None if path is None else os.path.abspath(path)
