"""Reads and validates a settings file. An error names the line of the invalid key."""

import difflib
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple, NoReturn

from wtsync import clients, filesystem, paths
from wtsync.errors import UsageError
from wtsync.filesystem import JsonObject
from wtsync.settings.schema import LINT_SCHEMA, MIRROR_GROUP_SCHEMA, ROOT_SCHEMA, WORKTREE_SCHEMA, ValueType

PROJECT_SETTINGS_FILE = ".wtsync/settings.json"


class SettingsFile(NamedTuple):
    name: str
    content: bytes


def get_user_settings_path() -> Path:
    return paths.get_wtsync_home() / "settings.json"


def read_file(path: Path) -> SettingsFile:
    return SettingsFile(str(path), filesystem.read_bytes(path) or b"")


def read_user_file() -> SettingsFile:
    return read_file(get_user_settings_path())


def read_client_settings(path: Path) -> JsonObject:
    """Return the client's worktree settings in `path` that wtsync honours, under wtsync's key names."""
    file = read_file(path)
    section = filesystem.parse_json(file.content, path).get("worktree")
    if not isinstance(section, dict):
        return {}
    values = {}
    for client_key, key in clients.DEFAULT_CLIENT.worktree_settings.items():
        if client_key in section:
            _validate_object({client_key: section[client_key]}, {client_key: WORKTREE_SCHEMA[key]}, file, "worktree.")
            values[key] = section[client_key]
    return values


def parse_file(file: SettingsFile) -> JsonObject:
    """Return the document in `file`. Raise UsageError if it is invalid."""
    document = filesystem.parse_json(file.content, file.name)
    _validate_object(document, ROOT_SCHEMA, file, "")
    _validate_object(document.get("worktree", {}), WORKTREE_SCHEMA, file, "worktree.")
    _validate_object(document.get("lint", {}), LINT_SCHEMA, file, "lint.")
    for group in document.get("mirrors", []):
        _validate_object(group, MIRROR_GROUP_SCHEMA, file, "mirrors[].")
        if "source" not in group or not group.get("mirrors"):
            raise_at_key(file, "mirrors", 'each group needs a "source" and at least one directory in "mirrors"')
    return document


def find_closest_match(name: str, candidates: Collection[str]) -> str:
    return difflib.get_close_matches(name, candidates, n=1, cutoff=0)[0]


def raise_at_key(file: SettingsFile | None, key: str, message: str, hint: str = "") -> NoReturn:
    """Raise a UsageError that names the line of `file` where `key` is set. `file` is None for a command's argument."""
    if not file:
        raise UsageError(message, hint)
    line_number = 1
    if match := re.search(rb'"%s"\s*:' % re.escape(key.encode(errors="replace")), file.content):
        line_number += file.content.count(b"\n", 0, match.start())
    raise UsageError(f"{file.name}:{line_number}: {message}", hint)


def _validate_object(values: JsonObject, schema: dict[str, ValueType], file: SettingsFile, prefix: str) -> None:
    for key, value in values.items():
        if key not in schema:
            known_keys = [prefix + name for name in schema]
            if not prefix:
                known_keys += [f"worktree.{name}" for name in WORKTREE_SCHEMA]
            hint = f"Did you mean {find_closest_match(prefix + key, known_keys)}?"
            raise_at_key(file, key, f"unknown setting {prefix}{key}", hint)
        if not schema[key].is_valid(value):
            raise_at_key(file, key, f"{prefix}{key} must be {schema[key].description}, not {value!r:.200}")
