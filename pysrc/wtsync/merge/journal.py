"""Records each run of `wtsync merge`, so that it can be undone."""

import contextlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

from wtsync import retention, storage
from wtsync.clients.variables import DEFAULT_CLIENT_VARIABLES
from wtsync.git.repository import Repo
from wtsync.storage.merges import MergeRecord, MergeStep

_MAX_RECORDS = 50


class MergeJournal:
    """Writes the record of one run. The caller must hold the merge lock."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        session = os.environ.get(DEFAULT_CLIENT_VARIABLES.session, "")
        checkout = str(repo.current_checkout or repo.root)
        self._record = MergeRecord(os.urandom(4).hex(), time.time(), checkout, session)

    def record_steps(self, steps: Iterable[MergeStep]) -> None:
        """Call this before moving the target. A step has no effect unless the target contains its new tip."""
        if not self._record.steps:
            _delete_old_records(self._repo)
        self._record = self._record._replace(created_at=time.time(), steps=[*self._record.steps, *steps])
        save_record(self._repo, self._record)


def save_record(repo: Repo, record: MergeRecord) -> None:
    storage.write_record(_get_directory(repo) / f"{record.id}.json", record)


def list_records(repo: Repo) -> list[MergeRecord]:
    """Return the readable records that have not expired, newest first."""
    expiry_time = time.time() - retention.RETENTION_SECONDS
    records = (storage.read_cache(MergeRecord, path) for path in _get_directory(repo).glob("*.json"))
    unexpired = [record for record in records if record and record.created_at > expiry_time]
    return sorted(unexpired, key=lambda record: record.created_at, reverse=True)


def list_steps(record: MergeRecord) -> list[MergeStep]:
    return [MergeStep(*fields) for fields in record.steps]


def _delete_old_records(repo: Repo) -> None:
    newest_first = sorted(_get_directory(repo).glob("*.json"), key=os.path.getmtime, reverse=True)
    for path in newest_first[_MAX_RECORDS - 1 :]:
        with contextlib.suppress(OSError):
            path.unlink()


def _get_directory(repo: Repo) -> Path:
    return repo.state_dir / "merges"
