"""Decides whether a change to the tracked files invalidates an install."""

import functools
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wtsync import filesystem
from wtsync.git.index import SUBMODULE_MODE
from wtsync.git.runner import encode_fields, run_git
from wtsync.git.status import list_changes
from wtsync.storage.dependencies import InstallRecord

_DIRECTORY_MODE = "040000"
_EMPTY_BLOBS = ("e69de29bb2d1d643", "473a0f4c3be8a936")  # with SHA-1, and with SHA-256
_MAX_TEXT_BYTES = 1_000_000
_LOCK_FILE = re.compile(r"(\.lockb?|-lock\.(json|yaml)|shrinkwrap\.json|\.sum)$")
_NAME = re.compile(r"[\w.@+-]+")
# Tools look for files with such names by convention.
_CONVENTIONAL_NAME = re.compile(
    r"""^\. | \.config\. | \.(cfg|conf|gemspec|gradle|gyp|in|ini|jsonc?|kts|lockb?|mk|mod|patch|prisma|properties)$
    | \.(sum|toml|work|xml|ya?ml)$ | ^(requirements|constraints) | [a-z]file$
    | ^(setup\.py|(hatch_|pdm_)?build\.(py|rs)|CMakeLists\.txt|meson\.build|configure|__init__\.py)$""",
    re.VERBOSE,
)


class TreeChange(NamedTuple):
    path: str
    old_mode: str
    new_mode: str
    """Either mode is all zeros if the path does not exist on that side."""
    was_empty: bool

    @property
    def is_directory(self) -> bool:
        return _DIRECTORY_MODE in (self.old_mode, self.new_mode)


@functools.cache
def diff_trees(root: Path, old: str, new: str) -> list[TreeChange]:
    """Return the files that differ between two commits or trees, and the directories that only one has."""
    if old == new:
        return []
    fields = run_git(root, "diff-tree", "-r", "-t", "-z", "--no-renames", old, new).fields
    tree_changes = []
    for details, path in zip(fields[0::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob = details.removeprefix(":").split()[:3]
        if not old_mode == new_mode == _DIRECTORY_MODE:
            tree_changes.append(TreeChange(path, old_mode, new_mode, was_empty=old_blob.startswith(_EMPTY_BLOBS)))
    return tree_changes


def write_uncommitted_tree(root: Path, admin_directory: Path) -> str:
    """Return the id of a tree with the files of the checkout at `root`, or "" if they are as in HEAD."""
    paths = [change.path for change in list_changes(root) if not change.path.endswith("/")]
    if not paths:
        return ""
    with tempfile.TemporaryDirectory() as directory:
        environment = {"GIT_INDEX_FILE": str(shutil.copy2(admin_directory / "index", directory))}
        # With --info-only, git stores none of the files.
        update = ("update-index", "--add", "--remove", "--replace", "--info-only", "-z", "--stdin")
        run_git(root, *update, stdin=encode_fields(paths), env=environment)
        return run_git(root, "write-tree", "--missing-ok", env=environment).text


def read_texts(root: Path, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield each of `paths` that may be a script or a manifest, with its text. A lock file names only packages."""
    for path in paths:
        file = root / path
        if not _LOCK_FILE.search(path) and file.is_file() and file.stat().st_size <= _MAX_TEXT_BYTES:
            yield path, os.fsdecode(filesystem.read_bytes(file) or b"")


class InputMatcher:
    """Matches changes against the inputs in `record`. The checkout at `root` supplies the text of those inputs."""

    def __init__(self, record: InstallRecord, root: Path, commands: Sequence[str]) -> None:
        self._root = root
        self._commands = commands
        self._read_files = set(record.read_files)
        self._listed_directories = set(record.listed_directories)
        self._project_directories = {"", *map(os.path.dirname, record.read_files)}

    def is_input(self, change: TreeChange) -> bool:
        if change.path in self._read_files or SUBMODULE_MODE in (change.old_mode, change.new_mode):
            return True
        # A program may learn from stat alone that a file is empty, as it learns that one is absent.
        if change.old_mode == change.new_mode and not change.was_empty:
            return False
        return os.path.dirname(change.path) in self._listed_directories or self._may_have_been_looked_up(change)

    def _may_have_been_looked_up(self, change: TreeChange) -> bool:
        """Return whether the install may have tested for the existence or the mode of the path in `change`.

        No access time records that. But a program gets a name from its own conventions or from text that it read.
        """
        directory, name = os.path.split(change.path)
        is_beside_input = directory in self._project_directories
        is_directory_named = True
        while directory not in self._project_directories:
            directory, directory_name = os.path.split(directory)
            if directory_name in self._mentioned_names:
                continue
            if directory not in self._listed_directories:
                return False
            is_directory_named = False  # a glob such as packages/*/package.json may have reached it
        if (is_directory_named and _CONVENTIONAL_NAME.search(name)) or (is_beside_input and change.is_directory):
            return True
        # An import names a module without its extension.
        stem, extension = os.path.splitext(name)
        is_importable = extension in (".cjs", ".js", ".mjs", ".py", ".rb", ".ts") and is_beside_input
        return name in self._mentioned_names or (is_importable and stem in self._mentioned_names)

    @functools.cached_property
    def _mentioned_names(self) -> set[str]:
        """The names in the commands and inputs, and the inputs' own names: a tool may look for sibling manifests."""
        names = {*_NAME.findall(" ".join(self._commands)), *map(os.path.basename, self._read_files)}
        for _, text in read_texts(self._root, self._read_files):
            names.update(_NAME.findall(text))
        return names
