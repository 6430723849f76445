"""Loads the settings of `wtsync lint`: its mirror groups and its disabled rules."""

from collections import ChainMap
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from wtsync.filesystem import JsonObject
from wtsync.git.repository import Repo
from wtsync.settings.files import (
    PROJECT_SETTINGS_FILE,
    SettingsFile,
    find_closest_match,
    parse_file,
    raise_at_key,
    read_file,
    read_user_file,
)

ALL_RULES = "*"


class MirrorGroup(NamedTuple):
    source: str
    mirrors: list[str]
    extras: list[str]


class DisabledRules(NamedTuple):
    everywhere: list[str]
    by_path: dict[str, list[str]]


def load_mirror_groups(checkout: Path, repo: Repo) -> list[MirrorGroup]:
    for file in _read_lint_files(checkout, repo):
        groups = parse_file(file).get("mirrors")
        if groups is not None:
            return [MirrorGroup(group["source"], group["mirrors"], group.get("extras", [])) for group in groups]
    return []


def load_disabled_rules(checkout: Path, repo: Repo, rules: Collection[str]) -> DisabledRules:
    """Return the lint rules that the settings disable. A name that is not in `rules` is an error."""
    values = ChainMap(*(_parse_lint_section(file, rules) for file in _read_lint_files(checkout, repo)))
    return DisabledRules(values.get("off", []), values.get("offIn", {}))


def require_known_rules(section: JsonObject, rules: Collection[str], file: SettingsFile | None) -> None:
    for key, names in [("off", section.get("off", [])), *section.get("offIn", {}).items()]:
        for name in names:
            if name != ALL_RULES and name not in rules:
                hint = f"Did you mean {find_closest_match(name, rules)}?"
                raise_at_key(file, key, f"lint has no rule {name!r:.200}", hint)


def _read_lint_files(checkout: Path, repo: Repo) -> list[SettingsFile]:
    """Read the project's and the user's file. That of `checkout` is preferred, since a branch may move directories."""
    project_path = checkout / PROJECT_SETTINGS_FILE
    if not project_path.exists():
        project_path = repo.root / PROJECT_SETTINGS_FILE
    return [read_file(project_path), read_user_file()]


def _parse_lint_section(file: SettingsFile, rules: Collection[str]) -> JsonObject:
    section: JsonObject = parse_file(file).get("lint", {})
    require_known_rules(section, rules, file)
    return section
