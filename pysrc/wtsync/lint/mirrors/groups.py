"""Builds mirror groups from command-line arguments or by convention."""

import os
import re
from pathlib import Path

from wtsync.clients import DEFAULT_CLIENT as CLIENT
from wtsync.clients import GUARD_ONLY_CLIENTS
from wtsync.errors import UsageError
from wtsync.lint.tree import Tree
from wtsync.settings.lint import MirrorGroup

_GENERIC_FILES = {"README.md", ".gitkeep", ".gitignore", ".gitattributes"}
_PLUGIN_ONLY_FILE = "hooks.json"
_GIT_HOOK = r"(pre-(commit|push|rebase)|post-(checkout|commit|merge|rewrite)|(prepare-)?commit-msg)(\.\w+)?"
_SKILL_INDEX = (
    r"(?i)\.[^/]*|[^/]*\.(json|ya?ml|toml|lock)|([^/]*[-_.])?(readme|index|manifest|catalog|registry)(\.\w+)?"
)


def build_group(checkout: Path, source: Path, mirrors: list[Path]) -> MirrorGroup:
    source_directory = _make_relative(checkout, source)
    mirror_directories = [_make_relative(checkout, mirror) for mirror in mirrors]
    return MirrorGroup(source_directory, mirror_directories, [])


def normalize_group(group: MirrorGroup) -> MirrorGroup:
    mirrors = [os.path.normpath(mirror) for mirror in group.mirrors]
    return MirrorGroup(os.path.normpath(group.source), mirrors, group.extras)


def detect_groups(tree: Tree) -> list[MirrorGroup]:
    """Return the groups among the conventional directories for hooks and skills."""
    groups = []
    for kind in ("hooks", "skills"):
        if directories := _filter_overlapping(tree, [f"templates/{kind}", kind, f"{CLIENT.directory}/{kind}"]):
            source, *mirrors = directories
            groups.append(MirrorGroup(source, mirrors, []))
    return groups


def is_optional_file(group: MirrorGroup, name: str) -> bool:
    """Return whether the directories of the detected `group` need not all contain the file `name`."""
    if os.path.basename(group.source) == "hooks":
        is_for_other_client = not GUARD_ONLY_CLIENTS.keys().isdisjoint(re.findall(r"[a-z]+", name.lower()))
        return name == _PLUGIN_ONLY_FILE or is_for_other_client or bool(re.fullmatch(_GIT_HOOK, name))
    return is_skill_index(group.source, name)


def is_skill_index(directory: str, name: str) -> bool:
    """Return whether `name` is an index or a manifest that describes the skills in `directory`."""
    return os.path.basename(directory) == "skills" and "/" not in name and bool(re.fullmatch(_SKILL_INDEX, name))


def _filter_overlapping(tree: Tree, directories: list[str]) -> list[str]:
    """Return the `directories` that share a file name with another. This excludes, for example, React's hooks/."""
    file_names = {}
    for directory in directories:
        names = set(tree.list_files(directory)) - _GENERIC_FILES
        file_names[directory] = {name for name in names if not is_skill_index(directory, name)}
    overlapping = []
    for directory in directories:
        if any(file_names[directory] & file_names[other] for other in directories if other != directory):
            overlapping.append(directory)
    return overlapping


def _make_relative(checkout: Path, directory: Path) -> str:
    # Resolve only the parent, because a mirror may itself be a symlink.
    relative_path = os.path.relpath(directory.parent.resolve() / directory.name, checkout)
    if relative_path.partition("/")[0] in (".", ".."):
        raise UsageError(f"{directory} is not a subdirectory of {checkout}")
    return relative_path
