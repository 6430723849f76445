"""Merges commits with `git merge-tree`, which needs no checkout."""

import functools
import itertools
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wtsync.git.repository import Repo
from wtsync.git.runner import build_alternate_objects_env, encode_lines, run_git

CommitPair = tuple[str, str]

_MERGE_TREE = ("merge-tree", "--stdin", "--name-only", "--no-messages", "--allow-unrelated-histories")
# In a file/directory conflict, git appends the commit id of the file's side to its name, as in "docs~1a2b...".
_SIDE_SUFFIX = r"~[0-9a-f]{40,}$"
_IDENTITY_VARIABLES = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL")
_DATE_VARIABLES = ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE")
# A fixed date makes the id usable as a cache key. Git's history walk assumes that a commit is newer than its parents.
_SYNTHETIC_DATE = "@4000000000 +0000"


class MergeTreeResult(NamedTuple):
    tree: str
    conflicts: list[str]
    is_empty: bool = False
    """Whether `tree` is that of the first commit. Set only by `write_merge_tree`."""


def simulate_merges(repo: Repo, pairs: list[CommitPair]) -> list[MergeTreeResult]:
    """Merge each of `pairs` without writing to the repository. The resulting tree ids can be compared, but not read."""
    if not pairs:
        return []
    with tempfile.TemporaryDirectory() as object_directory:
        return _merge_pairs(repo, pairs, build_alternate_objects_env(Path(object_directory), repo.git_dir / "objects"))


@functools.cache
def write_merge_tree(repo: Repo, ours: str, theirs: str) -> MergeTreeResult:
    """Merge the commits with the ids `ours` and `theirs`, once per process."""
    # Merging `ours` with itself yields its tree, without another git process.
    merge, identity = _merge_pairs(repo, [(ours, theirs), (ours, ours)], env={})
    return merge._replace(is_empty=merge.tree == identity.tree)


def create_synthetic_commit(repo: Repo, commit: str, parents: Sequence[str]) -> str:
    """Commit the tree of `commit` with `parents`, on no branch. Git 2.39 has no other way to set a merge base."""
    options = []
    for parent in parents:
        options += ["-p", parent]
    env = dict.fromkeys(_IDENTITY_VARIABLES, "wtsync") | dict.fromkeys(_DATE_VARIABLES, _SYNTHETIC_DATE)
    return run_git(repo.root, "commit-tree", *options, "-m", "Synthetic commit", f"{commit}^{{tree}}", env=env).text


def _merge_pairs(repo: Repo, pairs: list[CommitPair], env: Mapping[str, str]) -> list[MergeTreeResult]:
    result = run_git(repo.root, *_MERGE_TREE, stdin=encode_lines(" ".join(pair) for pair in pairs), env=env)
    fields = iter(result.fields)
    return [_parse_merge(fields) for _ in pairs]


def _parse_merge(fields: Iterator[str]) -> MergeTreeResult:
    """Consume one merge from `fields`: a status (1 if clean), a tree, the conflicting paths and an empty field."""
    is_clean = next(fields).endswith("1")  # the output of a merge driver may precede the status
    tree = next(fields)
    conflicts = [re.sub(_SIDE_SUFFIX, "", path) for path in itertools.takewhile(bool, fields)]
    if not is_clean and not conflicts:
        conflicts = ["(the directory structure)"]
    return MergeTreeResult(tree, conflicts)
