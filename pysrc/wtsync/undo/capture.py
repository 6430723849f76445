"""Copies the state of a checkout into the store. It changes no file, index, stash or ref of the repository."""

import os
import stat
import time
from collections.abc import Mapping
from pathlib import Path

from wtsync import filesystem
from wtsync.filesystem import list_ancestor_directories
from wtsync.git import layout
from wtsync.git.runner import encode_lines, run_git
from wtsync.git.stat_cache import StatCache
from wtsync.git.status import StatusEntry
from wtsync.storage.snapshots import SnapshotRecord
from wtsync.undo import head, limits, store
from wtsync.undo.inventory import Inventory
from wtsync.undo.limits import Selection
from wtsync.undo.scopes import CommandContext
from wtsync.undo.store import Manifest, Snapshot, SnapshotFile

_ABSENT_FILE = SnapshotFile(0, "", 0, "", "", False)
_NO_FILES = Manifest()
_MAX_SKIPPED_IN_RECORD = 10
# A more recent file could change again without a new ctime.
_MIN_STABLE_AGE_NS = 2 * 10**9


def start_snapshot(context: CommandContext, state: Inventory) -> Snapshot:
    """Return a snapshot that is not stored yet. Call this first: expiry deletes contents that are older than it."""
    admin = Path(layout.read_git_dir(str(state.root))).resolve()
    record = SnapshotRecord(
        id=os.urandom(4).hex(),
        created_at=time.time(),
        checkout=str(state.root),
        admin=os.path.relpath(admin, context.git_dir),
        caller_checkout=context.caller_checkout,
        session=context.session,
        agent=context.agent,
        program=context.program,
        commit=state.commit,
        branch=state.branch,
        scopes=state.scopes,
        git_dir=str(context.git_dir),
        git_dir_inode=context.git_dir.stat().st_ino,
        branch_tips=head.find_rebased_branch(state.root),
        worktree_record=read_worktree_record(state.root),
        is_watch=context.is_watch,
    )
    return Snapshot(store.get_store_directory(context.git_dir), record)


def read_worktree_record(root: Path) -> filesystem.JsonObject | None:
    return filesystem.read_json(f"{layout.read_git_dir(str(root))}/wtsync.json") or None


def store_files(
    store_directory: Path, state: Inventory, selection: Selection, previous: Manifest = _NO_FILES
) -> Manifest:
    """Store the contents of `selection`, and return their manifest. A file that is as in `previous` is not read."""
    source_directory = store_directory / store.CONTENTS
    output_directory = store_directory / store.OUTPUT
    staged_digests = _store_staged_blobs(source_directory, state, selection, previous)
    stored_files = {}
    for name in selection.files:
        change = state.tracked.get(name, StatusEntry(name))
        content_directory = output_directory if name in selection.output_files else source_directory
        file = _store_file(content_directory, state.stats, name, previous.files.get(name, _ABSENT_FILE))
        stored_files[name] = file._replace(
            index_entry=state.get_index_entry(name),
            staged_content=staged_digests.get(name, ""),
            is_intended=change.is_intent_to_add,
        )
    return Manifest(
        files=stored_files,
        directory_modes=_read_directory_modes(state.stats, selection),
        tracked_modes=state.tracked_modes,
        skipped=list(selection.skipped),
        excluded=list(selection.excluded),
        operation_files=head.store_operation(state.root, source_directory),
        gitlinks=state.gitlinks,
        umask=filesystem.get_umask(),
    )


def finish_snapshot(snapshot: Snapshot, manifest: Manifest) -> Snapshot:
    """Write `manifest`, and then the record, which makes the snapshot visible."""
    snapshot.write_manifest(manifest)
    first_skipped = manifest.skipped[:_MAX_SKIPPED_IN_RECORD]
    record = snapshot.record._replace(skipped_count=len(manifest.skipped), first_skipped=first_skipped)
    return snapshot.write_record(record)


def _store_file(content_directory: Path, stats: StatCache, name: str, previous: SnapshotFile) -> SnapshotFile:
    stat_result = stats.get_file_stat(name)
    if not stat_result:
        return _ABSENT_FILE
    if stat_result.st_ctime_ns == previous.ctime_ns and store.renew_content(content_directory, previous.content):
        return previous
    is_stable = time.time_ns() - stat_result.st_ctime_ns > _MIN_STABLE_AGE_NS
    path = stats.root / name
    try:
        digest = store.add_content(content_directory, store.read_chunks(path))
    except (FileNotFoundError, NotADirectoryError):
        if os.path.lexists(path):  # the error concerns the store
            raise
        return _ABSENT_FILE
    ctime_ns = stat_result.st_ctime_ns if is_stable else 0
    return _ABSENT_FILE._replace(mode=stat_result.st_mode, content=digest, ctime_ns=ctime_ns)


def _store_staged_blobs(
    content_directory: Path, state: Inventory, selection: Selection, previous: Manifest
) -> dict[str, str]:
    """Return the digest for each staged path. Git may prune a blob once the index no longer refers to it."""
    digests = {}
    blob_ids = {}
    for name in state.tracked.keys() & selection.files:
        change = state.tracked[name]
        if not change.is_staged or not change.index_entry:
            continue
        known = previous.files.get(name, _ABSENT_FILE)
        is_known = known.index_entry == change.index_entry and bool(known.staged_content)
        if is_known and store.renew_content(content_directory, known.staged_content):
            digests[name] = known.staged_content
        else:
            blob_ids[name] = change.index_entry.split()[1]
    return digests | _store_blobs(content_directory, state.root, blob_ids)


def _store_blobs(content_directory: Path, root: Path, blob_ids: Mapping[str, str]) -> dict[str, str]:
    """Store the blobs in `blob_ids`, smallest first and up to limits.MAX_BYTES, and return their digests by name."""
    if not blob_ids:
        return {}
    listing = run_git(root, "cat-file", "--batch-check=%(objectsize)", stdin=encode_lines(blob_ids.values()))
    sizes = {}
    total_bytes = 0
    for size, name in sorted(zip(map(int, listing.lines), blob_ids, strict=True)):
        total_bytes += size
        if total_bytes <= limits.MAX_BYTES:
            sizes[name] = size
    request = encode_lines(blob_ids[name] for name in sizes)
    output = memoryview(run_git(root, "cat-file", "--batch=", stdin=request).stdout)
    digests = {}
    offset = 0
    for name, size in sizes.items():
        offset += len("\n")  # an empty header
        digests[name] = store.add_content(content_directory, [bytes(output[offset : offset + size])])
        offset += size + len("\n")
    return digests


def _read_directory_modes(stats: StatCache, selection: Selection) -> dict[str, int]:
    directory_modes = {}
    for name in sorted({*selection.directories, *list_ancestor_directories(selection.files)}):
        if stat_result := stats.get_directory_stat(name):
            directory_modes[name] = stat.S_IMODE(stat_result.st_mode)
    return directory_modes
