"""Loads the worktree settings. For each key, the first file that sets it takes precedence."""

import contextlib
from collections import ChainMap
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from wtsync import clients, filesystem
from wtsync.errors import UsageError
from wtsync.filesystem import JsonObject
from wtsync.git.runner import run_git
from wtsync.settings.files import (
    PROJECT_SETTINGS_FILE,
    SettingsFile,
    parse_file,
    read_client_settings,
    read_file,
    read_user_file,
)

if TYPE_CHECKING:
    from wtsync.git.repository import Repo

SCRIPT_KEYS = ("createHook", "removeHook", "install", "setup", "teardown", "check")
USER_ONLY_KEYS = ("notify",)
DEFAULT_BRANCH = "worktree-{name}"
DEFAULT_CHECK_TIMEOUT_SECONDS = 3600


class WorktreeSettings(NamedTuple):
    base_ref: str
    branch: str
    """A template that contains {name}."""
    sparse_paths: list[str]
    symlink_dirs: list[str]
    create_hook: str
    remove_hook: str
    install: list[str]
    setup: list[str]
    teardown: list[str]
    check: list[str]
    check_timeout_seconds: int
    checks_on_stop: bool
    rebuildable: list[str]
    spares: int | None
    """If None, the measured checkout and install times decide."""
    repository_scripts: JsonObject
    """The lifecycle scripts from the repository's settings file, which require `wtsync trust`."""


def load_settings(repo: "Repo", include_client_files: bool = True) -> WorktreeSettings:
    """Return the worktree settings of `repo`.

    A caller that needs no key from the client's settings files passes `include_client_files=False`, so that an error
    in those files does not stop it.
    """
    return _merge_settings(repo, read_file(repo.source_checkout / PROJECT_SETTINGS_FILE), include_client_files)


def load_settings_at_commit(repo: "Repo", commit: str) -> WorktreeSettings | None:
    """Return the worktree settings with the project's file as of `commit`, or None if `commit` has no such file."""
    result = run_git(repo.root, "cat-file", "blob", f"{commit}:{PROJECT_SETTINGS_FILE}", check=False)
    if result.exit_code:
        return None
    project_file = SettingsFile(f"{commit[:12]}:{PROJECT_SETTINGS_FILE}", result.stdout)
    return _merge_settings(repo, project_file, include_client_files=True)


def load_rebuildable_paths(checkout: Path) -> list[str]:
    """Return worktree.rebuildable for `checkout`, without the cost of a Repo. An invalid file is skipped."""
    for file in (read_file(checkout / PROJECT_SETTINGS_FILE), read_user_file()):
        with contextlib.suppress(UsageError):
            if (patterns := parse_file(file).get("worktree", {}).get("rebuildable")) is not None:
                return _normalize_paths(patterns)
    return []


def load_notify_command() -> str:
    """Return the `notify` command. It is read only from the user's settings, so a repository cannot supply it."""
    return str(parse_file(read_user_file()).get("notify", ""))


def list_ignored_keys(repo: "Repo") -> list[str]:
    """Return the USER_ONLY_KEYS that the project's file sets, where they have no effect."""
    with contextlib.suppress(UsageError, OSError):
        document = filesystem.read_json(repo.source_checkout / PROJECT_SETTINGS_FILE)
        return [key for key in USER_ONLY_KEYS if key in document]
    return []


def _merge_settings(repo: "Repo", project_file: SettingsFile, include_client_files: bool) -> WorktreeSettings:
    project = parse_file(project_file).get("worktree", {})
    values = ChainMap(project)
    if include_client_files:
        client = clients.DEFAULT_CLIENT
        values.maps.append(read_client_settings(repo.source_checkout / client.local_settings_file))
        values.maps.append(read_client_settings(repo.source_checkout / client.shared_settings_file))
    values.maps.append(parse_file(read_user_file()).get("worktree", {}))
    if include_client_files:
        values.maps.append(read_client_settings(client.home / client.settings_name))
    return WorktreeSettings(
        base_ref=values.get("baseRef", "fresh"),
        branch=values.get("branch", DEFAULT_BRANCH),
        sparse_paths=_normalize_paths(values.get("sparsePaths", [])),
        symlink_dirs=_normalize_paths(values.get("symlinkDirs", [])),
        create_hook=values.get("createHook", ""),
        remove_hook=values.get("removeHook", ""),
        install=_to_list(values.get("install", [])),
        setup=_to_list(values.get("setup", [])),
        teardown=_to_list(values.get("teardown", [])),
        check=_to_list(values.get("check", [])),
        check_timeout_seconds=values.get("checkTimeout", DEFAULT_CHECK_TIMEOUT_SECONDS),
        checks_on_stop=values.get("checkOnStop", False),
        rebuildable=_normalize_paths(values.get("rebuildable", [])),
        spares=values.get("spares"),
        repository_scripts={key: project[key] for key in SCRIPT_KEYS if project.get(key)},
    )


def _to_list(scripts: str | list[str]) -> list[str]:
    return [scripts] if isinstance(scripts, str) else scripts


def _normalize_paths(relative_paths: list[str]) -> list[str]:
    return [str(PurePosixPath(path)) for path in relative_paths]
