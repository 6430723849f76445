"""The directories and files of the trash.

trash/<repository>/<id>/
    entry.json            the TrashRecord
    files/  admin/        the worktree's directory and its git admin directory
    objects/  lfs/        the backup of its git and LFS objects
    dropped.gz  shared/   the files that compaction deleted from files/
    slim                  a flag file: compaction has finished
    removing  restoring   flag files: a move is in progress, and the next command finishes it after a crash
"""

import contextlib
import os
from pathlib import Path

from wtsync import paths

RECORD_FILE = "entry.json"
REMOVING_FLAG = "removing"
RESTORING_FLAG = "restoring"
COMPACTED_FLAG = "slim"


def list_entry_directories(required_file: str = "") -> list[Path]:
    """Return the entry directories of all repositories, optionally only those that contain `required_file`."""
    directories = []
    for repository_directory in list_subdirectories(os.path.realpath(paths.get_wtsync_home() / "trash")):
        for directory in list_subdirectories(repository_directory):
            if os.path.exists(f"{directory}/{required_file}"):
                directories.append(Path(directory))
    return directories


def list_subdirectories(parent: str) -> list[str]:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        return [child.path for child in os.scandir(parent) if child.is_dir(follow_symlinks=False)]
    return []
