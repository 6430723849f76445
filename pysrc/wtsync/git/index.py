"""Parses the output of `git ls-files -vsz`, whose rows look like "H 100644 <blob> 0\\tREADME.md"."""

import bisect
import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

LISTING_ARGUMENTS = ("ls-files", "-vsz")
SUBMODULE_MODE = "160000"
_EXECUTABLE_MODE = "100755"
# A lower-case tag means assume-unchanged, and S means skip-worktree.
_FLAGGED_ROW = rb"\0[a-zS] [^\t]*\t([^\0]+)"


class IndexListing:
    """Each method decodes only the rows that it needs, since there may be hundreds of thousands."""

    def __init__(self, output: bytes) -> None:
        self._rows = b"\0" + output
        self.row_count = output.count(b"\0")

    def contains_path(self, path: str) -> bool:
        """Return whether `path` is a listed file, or a directory that contains one."""
        name = os.fsencode(path)
        return self._find_first_name(name) == name or self._find_first_name(name + b"/").startswith(name + b"/")

    def list_names(self) -> list[str]:
        return [row.partition("\t")[2] for row in self._decode_rows()]

    def get_entries(self) -> dict[str, str]:
        """Return the entry of each path, in the format of `working_tree.set_index_entries`."""
        return _parse_entries(self._decode_rows())

    def get_gitlinks(self) -> dict[str, str]:
        """Return the entry of each submodule."""
        return _parse_entries(self._find_rows(SUBMODULE_MODE))

    def list_executables(self) -> set[str]:
        return set(_parse_entries(self._find_rows(_EXECUTABLE_MODE)))

    def find_flagged_files(self, root: Path) -> list[str]:
        """Return the files that exist under `root`, and whose edits `git status` hides."""
        if self._rows.count(b"\0H ") == self.row_count:
            return []  # the common case, which is much faster to test than the regular expression
        paths = map(os.fsdecode, re.findall(_FLAGGED_ROW, self._rows))
        return [path for path in paths if os.path.lexists(f"{root}/{path}")]

    @functools.cached_property
    def _sorted_rows(self) -> list[bytes]:
        return self._rows.split(b"\0")[1:-1]

    def _find_first_name(self, lower_bound: bytes) -> bytes:
        """Return the first name that is not less than `lower_bound`, or an empty one if there is none."""
        index = bisect.bisect_left(self._sorted_rows, lower_bound, key=_get_name)
        return _get_name(self._sorted_rows[index]) if index < self.row_count else b""

    def _decode_rows(self) -> list[str]:
        return os.fsdecode(self._rows).split("\0")[1:-1]

    def _find_rows(self, mode: str) -> list[str]:
        return list(map(os.fsdecode, re.findall(rb"\0(. %s [^\0]+)" % mode.encode(), self._rows)))


def _get_name(row: bytes) -> bytes:
    return row.partition(b"\t")[2]


def _parse_entries(rows: Iterable[str]) -> dict[str, str]:
    entries: dict[str, str] = {}
    for row in rows:
        entry, _, name = row[len("H ") :].partition("\t")
        entries[name] = entry.removesuffix(" 0") if entry.endswith(" 0") else f"{entries.get(name, '')}{entry}\n"
    return entries
