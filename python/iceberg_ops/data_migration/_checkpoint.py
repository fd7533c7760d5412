"""The checkpoint file of a copy."""

from __future__ import annotations

import json
import os
import uuid
from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from iceberg_ops._errors import CheckpointError

_VERSION = 1
_UNSTARTED: Mapping[str, Any] = {
    "version": _VERSION,
    "source_snapshot_id": None,
    "last_committed_batch": -1,
    "dest_snapshot_ids": [],
    "completed": False,
    "started_at": None,
    "job": None,
}


class CheckpointStore:
    """The core writes the file during a copy, so every use here reads it afresh."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    @property
    def job(self) -> dict[str, Any] | None:
        return dict(job) if (job := self._read()["job"]) else None

    @property
    def completed(self) -> bool:
        return bool(self._read()["completed"])

    @property
    def started_at(self) -> str | None:
        started: str | None = self._read()["started_at"]
        return started

    @property
    def source_snapshot_id(self) -> int | None:
        snapshot: int | None = self._read()["source_snapshot_id"]
        return snapshot

    @property
    def dest_snapshot_ids(self) -> list[int]:
        return list(self._read()["dest_snapshot_ids"])

    def exists(self) -> bool:
        return self.path.exists()

    def start(
        self, source_snapshot_id: int | None = None, *, job: Mapping[str, Any] | None = None
    ) -> None:
        """Write a new file. One that exists is kept, provided that it is of this same job."""
        given = {"source_snapshot_id": source_snapshot_id, "job": dict(job) if job else None}
        if not self.exists():
            now = datetime.now(timezone.utc).isoformat()
            self._write({**_UNSTARTED, **given, "started_at": now})
            return
        stored = self._read()
        if stored["completed"]:
            raise self._refusal("is of a copy that has completed")
        for key, value in json.loads(json.dumps(given)).items():
            if value is not None and value != stored[key]:
                raise self._refusal(f"is of another job: its {key} is {stored[key]}")

    def reset(self) -> None:
        """Delete the file, so that the next copy starts afresh."""
        self.path.unlink(missing_ok=True)

    def mark_committed(self, batch_idx: int, dest_snapshot_id: int | None) -> None:
        stored = self._read_started()
        stored["last_committed_batch"] = max(stored["last_committed_batch"], batch_idx)
        if dest_snapshot_id not in (None, *stored["dest_snapshot_ids"]):
            stored["dest_snapshot_ids"] = [*stored["dest_snapshot_ids"], dest_snapshot_id]
        self._write(stored)

    def is_committed(self, batch_idx: int) -> bool:
        return 0 <= batch_idx <= self.last_committed()

    def last_committed(self) -> int:
        """Batches count from 0, so -1 means none."""
        return int(self._read()["last_committed_batch"])

    def mark_completed(self) -> None:
        self._write(self._read_started() | {"completed": True})

    def _read(self) -> dict[str, Any]:
        try:
            stored = json.loads(self.path.read_bytes())
        except FileNotFoundError:
            return dict(_UNSTARTED)
        except (OSError, ValueError) as failure:
            raise self._refusal(f"cannot be read: {failure}") from failure
        if not isinstance(stored, dict) or stored.get("version") != _VERSION:
            raise self._refusal(f"is not a checkpoint of version {_VERSION}")
        return {**_UNSTARTED, **stored}

    def _read_started(self) -> dict[str, Any]:
        if not self.exists():
            raise self._refusal("does not exist: call start() first")
        return self._read()

    def _write(self, content: Mapping[str, Any]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_name(f".{self.path.name}.{uuid.uuid4().hex}")
        try:
            with draft.open("x", encoding="utf-8") as file:
                file.write(json.dumps(content, indent=2) + "\n")
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)

    def _refusal(self, why: str) -> CheckpointError:
        return CheckpointError(f"the checkpoint {self.path} {why}")
