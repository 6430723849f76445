"""The keys of a settings file, and the values that each accepts."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, NamedTuple


class ValueType(NamedTuple):
    description: str
    is_valid: Callable[[Any], bool]


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value


def _is_repository_path(value: object) -> bool:
    if not _is_text(value) or "\n" in str(value):
        return False
    path = PurePosixPath(str(value))
    if path.is_absolute() or not path.parts:
        return False
    return ".." not in path.parts and ".git" not in path.parts


def _is_list_of(is_valid: Callable[[object], bool], value: object) -> bool:
    return isinstance(value, list) and all(map(is_valid, value))


def _is_text_list(value: object) -> bool:
    return _is_list_of(_is_text, value)


def _is_object(value: object) -> bool:
    return isinstance(value, dict)


def _is_rules_by_path(value: Any) -> bool:
    return _is_object(value) and all(map(_is_repository_path, value)) and all(map(_is_text_list, value.values()))


SCRIPT = ValueType("a command", _is_text)
_SCRIPTS = ValueType("a command or a list of commands", lambda value: _is_text(value) or _is_text_list(value))
_PATHS = ValueType(
    "a list of relative paths inside the repository", lambda value: _is_list_of(_is_repository_path, value)
)
ROOT_SCHEMA = {
    "$schema": ValueType("a string", _is_text),
    "worktree": ValueType("an object", _is_object),
    "notify": SCRIPT,
    "mirrors": ValueType("a list of objects", lambda value: _is_list_of(_is_object, value)),
    "lint": ValueType("an object", _is_object),
}
WORKTREE_SCHEMA = {
    "baseRef": ValueType('"fresh", "head" or a ref', _is_text),
    "branch": ValueType("a branch name that contains {name}", lambda value: _is_text(value) and "{name}" in value),
    "sparsePaths": _PATHS,
    "symlinkDirs": _PATHS,
    "rebuildable": _PATHS,
    "createHook": SCRIPT,
    "removeHook": SCRIPT,
    "install": _SCRIPTS,
    "setup": _SCRIPTS,
    "teardown": _SCRIPTS,
    "check": _SCRIPTS,
    "checkTimeout": ValueType(
        "an integer number of seconds from 1 to 604800", lambda value: type(value) is int and 1 <= value <= 604_800
    ),
    "checkOnStop": ValueType("true or false", lambda value: isinstance(value, bool)),
    "spares": ValueType("an integer from 0 to 16", lambda value: type(value) is int and 0 <= value <= 16),
}
MIRROR_GROUP_SCHEMA = {
    "source": ValueType("a relative path inside the repository", _is_repository_path),
    "mirrors": _PATHS,
    "extras": ValueType("a list of names or patterns", _is_text_list),
}
LINT_SCHEMA = {
    "off": ValueType("a list of rules", _is_text_list),
    "offIn": ValueType("an object with a list of rules for each relative path", _is_rules_by_path),
}
