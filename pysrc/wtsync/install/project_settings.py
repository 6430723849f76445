"""Changes one key in the project's or the user's settings file, and preserves the rest of the file."""

import json
from pathlib import Path

from wtsync import filesystem, locks, paths, settings
from wtsync.git.repository import Repo
from wtsync.install import json_editor
from wtsync.settings.files import PROJECT_SETTINGS_FILE, SettingsFile, get_user_settings_path, parse_file
from wtsync.worktrees import trust


def set_project_setting(repo: Repo, key: str, value: object) -> Path:
    """Set the dotted `key` to `value`, or delete it if `value` is None, and return the path of the settings file.

    The user supplied `value`, so a script becomes trusted. The trust of the file's other scripts does not change.
    """
    path = repo.source_checkout / PROJECT_SETTINGS_FILE
    with repo.acquire_lock("settings"):
        _edit_file(path, key, value)
        short_key = key.removeprefix("worktree.")
        if short_key in settings.SCRIPT_KEYS:
            stored = filesystem.read_json(path).get("worktree", {})
            trusted = trust.read_trusted_scripts(repo) | {short_key: value}
            current = {name: script for name, script in trusted.items() if script and stored.get(name) == script}
            trust.record_trust(repo, current)
    return path


def set_user_setting(key: str, value: object) -> Path:
    """Set the dotted `key` to `value`, or delete it if `value` is None, and return the path of the settings file."""
    path = get_user_settings_path()
    with locks.acquire_lock(paths.create_private_directory("locks") / "settings"):
        _edit_file(path, key, value)
    return path


def _edit_file(path: Path, key: str, value: object) -> None:
    """Raise UsageError and write nothing if the result is invalid. An invalid value of `key` itself is replaced."""
    content = filesystem.read_bytes(path) or b""
    filesystem.parse_json(content, path)  # the editor requires a valid JSON object
    encoding = json.detect_encoding(content)
    text = content.decode(encoding)
    edited_text = _edit_text(text if text.strip() else "{}\n", key.split("."), value)
    edited_content = edited_text.encode(encoding, errors="backslashreplace")
    parse_file(SettingsFile(str(path), edited_content))
    if value is not None or (text.strip() and edited_text != text):
        filesystem.write_atomically(path, edited_content)


def _edit_text(text: str, key_path: list[str], value: object) -> str:
    *section_path, name = key_path
    document = json.loads(text)
    if section_path and section_path[0] not in document:
        return text if value is None else json_editor.append_item(text, [], {name: value}, key=section_path[0])
    section = document[section_path[0]] if section_path else document
    if not isinstance(section, dict):
        return text  # validation reports it
    if name not in section:
        return text if value is None else json_editor.append_item(text, section_path, value, key=name)
    if value is None:
        return _edit_text(json_editor.remove_item(text, key_path), key_path, None)  # the key may have duplicates
    return json_editor.replace_value(text, key_path, value)
