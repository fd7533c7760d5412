"""Commits a change, written as the REST specification has it, through PyIceberg."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from pydantic import PrivateAttr, TypeAdapter
from pyiceberg import exceptions
from pyiceberg.catalog import Catalog, MetastoreCatalog
from pyiceberg.io import load_file_io
from pyiceberg.table import StagedTable, Table
from pyiceberg.table import update as rest
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.typedef import Identifier

from reble._bridge import Message

_REQUIREMENT: TypeAdapter[rest.TableRequirement] = TypeAdapter(rest.TableRequirement)
_UPDATE: TypeAdapter[rest.TableUpdate] = TypeAdapter(rest.TableUpdate)

_CONFLICTS = (
    exceptions.CommitFailedException,
    exceptions.NoSuchTableError,
    exceptions.TableAlreadyExistsError,
)
# After these it is certain that nothing was committed.
_REFUSALS = (exceptions.BadRequestError, exceptions.ForbiddenError, exceptions.UnauthorizedError)


def commit_change(
    catalog: Catalog,
    identifier: Identifier,
    current: Table | None,
    requirements: list[Message],
    updates: list[Message],
) -> Message:
    """The outcome. It raises only when the change was certainly not made."""
    base = MetastoreCatalog._empty_table_metadata() if current is None else current.metadata
    checks = [_parse_requirement(requirement) for requirement in requirements]
    if current is None:
        table: Table = StagedTable(identifier, base, "", load_file_io(), catalog)
    else:
        table = current
        checks.append(_AssertUnchanged.of(base))
    steps = tuple(_fitted(base, [_UPDATE.validate_python(update) for update in updates]))
    try:
        for check in checks:
            check.validate(None if current is None else base)
        if steps:
            response = catalog.commit_table(table, tuple(checks), steps)
    except _CONFLICTS as conflict:
        return {"outcome": "conflict", "reason": str(conflict)}
    except _REFUSALS:
        raise
    except NotImplementedError as missing:
        reason = str(missing) or "it does not implement commit_table"
        raise NotImplementedError(
            f"PyIceberg's {type(catalog).__name__} cannot change {'.'.join(identifier)}: {reason}"
        ) from missing
    except Exception as failure:
        if isinstance(catalog, MetastoreCatalog):
            # Raises if PyIceberg cannot apply the updates, and so never got as far as writing.
            rest.update_table_metadata(base, steps, enforce_validation=current is None)
        return {"outcome": "unknown", "reason": f"{type(failure).__name__}: {failure}"}
    if steps and current is not None:
        _trim_metadata_files(current, response.metadata)
    return {"outcome": "committed", "reason": ""}


def _trim_metadata_files(before: Table, after: TableMetadata) -> None:
    """Honour `write.metadata.delete-after-commit.enabled`, which commit_table leaves to us."""
    # The commit stands whatever happens, and a file left behind harms nothing.
    with suppress(Exception):
        before.catalog._delete_old_metadata(before.io, before.metadata, after)


class _AssertUnchanged(rest.AssertTableUUID):
    """Catches a commit that lands between our load and the catalog's own.

    A REST server sees only the assertion of the UUID.
    """

    _expected: TableMetadata = PrivateAttr()

    @classmethod
    def of(cls, metadata: TableMetadata) -> _AssertUnchanged:
        requirement = cls(uuid=metadata.table_uuid)
        requirement._expected = metadata
        return requirement

    def validate(self, base_metadata: TableMetadata | None) -> None:  # type: ignore[override]
        if base_metadata is not self._expected and base_metadata != self._expected:
            raise exceptions.CommitFailedException("the table was changed meanwhile")


class _AssertRef(rest.AssertRefSnapshotId):
    """PyIceberg's own also refuses a branch on a table with no snapshots; the spec does not."""

    def validate(self, base_metadata: TableMetadata | None) -> None:  # type: ignore[override]
        ref = None if base_metadata is None else base_metadata.refs.get(self.ref)
        if self.snapshot_id != (None if ref is None else ref.snapshot_id):
            raise exceptions.CommitFailedException(f"the ref {self.ref} was moved meanwhile")


def _parse_requirement(requirement: Message) -> rest.TableRequirement:
    if requirement["type"] == "assert-ref-snapshot-id":
        return _AssertRef.model_validate(requirement)
    return _REQUIREMENT.validate_python(requirement)


def _fitted(base: TableMetadata, updates: list[rest.TableUpdate]) -> Iterator[rest.TableUpdate]:
    """Rewords the updates that PyIceberg applies otherwise than a REST server does."""
    keys = set(base.properties)
    last_order = -1
    for update in updates:
        match update:
            case rest.AddSortOrderUpdate():
                last_order = update.sort_order.order_id
            case rest.SetDefaultSortOrderUpdate(sort_order_id=-1):
                # It takes "last added" for the highest id, but "unsorted" always has the id 0.
                update = update.model_copy(update={"sort_order_id": last_order})
            case rest.SetPropertiesUpdate():
                keys.update(update.updates)
            case rest.RemovePropertiesUpdate():
                # It fails on a key that is not set.
                update = rest.RemovePropertiesUpdate(removals=sorted(keys & set(update.removals)))
                keys -= set(update.removals)
        yield update
