"""Converts the arguments of `wtsync set` to a key and a value."""

import contextlib
import difflib
import json
import shlex
from collections.abc import Collection, Sequence

from wtsync.errors import UsageError
from wtsync.settings.lint import require_known_rules
from wtsync.settings.schema import LINT_SCHEMA, ROOT_SCHEMA, SCRIPT, WORKTREE_SCHEMA

_TYPES_BY_DOTTED_KEY = {
    **{f"worktree.{key}": value_type for key, value_type in WORKTREE_SCHEMA.items()},
    **{key: ROOT_SCHEMA[key] for key in ("notify", "mirrors")},
    **{f"lint.{key}": value_type for key, value_type in LINT_SCHEMA.items()},
}


def list_short_keys() -> list[str]:
    """Return the keys that `wtsync set` accepts, without the optional prefix "worktree."."""
    return [key.removeprefix("worktree.") for key in _TYPES_BY_DOTTED_KEY]


def resolve_key(key: str) -> str:
    """Return the dotted form of `key`, which may omit the prefix "worktree."."""
    for dotted_key in (key, f"worktree.{key}"):
        if dotted_key in _TYPES_BY_DOTTED_KEY:
            return dotted_key
    matches = difflib.get_close_matches(key.removeprefix("worktree."), list_short_keys(), n=1)
    hint = f"Did you mean {matches[0]}?" if matches else f"Choose one of: {', '.join(list_short_keys())}"
    raise UsageError(f"unknown setting {key}", hint)


def parse_value(key: str, arguments: Sequence[str], rules: Collection[str]) -> object:
    """Convert the command-line `arguments` to a value for the dotted `key`. `rules` are the names of the lint rules.

    The result is the first valid one of: JSON other than a string, the only argument, and the list of arguments.
    """
    if not all(argument.strip() for argument in arguments):
        raise UsageError(f"a value for {key} is empty", f"To delete the setting, run: wtsync set --unset {key}")
    candidates: list[object] = [list(arguments)]
    if len(arguments) == 1:
        candidates.insert(0, arguments[0])
        with contextlib.suppress(ValueError, RecursionError):
            if not isinstance(parsed := json.loads(arguments[0]), str):
                candidates.insert(0, parsed)
    value_type = _TYPES_BY_DOTTED_KEY[key]
    value = next(filter(value_type.is_valid, candidates), None)
    if value is None:
        hint = "Quote a value that contains spaces." if len(arguments) > 1 and value_type is SCRIPT else ""
        raise UsageError(f"{key} must be {value_type.description}, not {shlex.join(arguments):.200}", hint)
    if key.startswith("lint."):
        require_known_rules({key.removeprefix("lint."): value}, rules, None)
    return value
