import shlex
from typing import Annotated

import typer

from wtsync import settings, terminal
from wtsync.errors import UsageError
from wtsync.git.repository import Repo
from wtsync.install import project_settings
from wtsync.lint.rules import RULES
from wtsync.settings.arguments import list_short_keys, parse_value, resolve_key
from wtsync.settings.files import PROJECT_SETTINGS_FILE
from wtsync.worktrees import trust


def run_command(
    key: Annotated[str, typer.Argument(metavar="KEY", help=f"One of: {', '.join(list_short_keys())}.")],
    values: Annotated[
        list[str] | None,
        typer.Argument(metavar="VALUE...", help="A value, the items of a list, or JSON. Quote each command."),
    ] = None,
    user: Annotated[bool, typer.Option("--user", help="Write your own settings, for every repository.")] = False,
    unset: Annotated[bool, typer.Option("--unset", help="Delete the key.")] = False,
) -> None:
    """Write a setting of this repository, and trust it if it is a command.

    `notify` is always written to your own settings.
    """
    key = resolve_key(key)
    if unset == bool(values):
        raise UsageError("pass either a value or --unset", f"For example: wtsync set {key} VALUE")
    value = parse_value(key, values, RULES) if values else None
    if key.removeprefix("worktree.") in settings.SCRIPT_KEYS and values and _is_unquoted_command(values):
        command = shlex.join(["wtsync", "set", key, " ".join(values)])
        terminal.print_warning(f"each argument is a separate command. For a single command, run: {command}")
    if user or key in settings.USER_ONLY_KEYS:
        path = project_settings.set_user_setting(key, value)
        terminal.print_status(f"{'Unset' if unset else 'Set'} {key} in {path}.")
        return
    repo = Repo()
    save_project_setting(repo, key, value)
    suggest_trust(repo)


def save_project_setting(repo: Repo, key: str, value: object) -> None:
    path = project_settings.set_project_setting(repo, key, value)
    terminal.print_status(f"{'Unset' if value is None else 'Set'} {key} in {path}. Commit that file to share it.")


def suggest_trust(repo: Repo) -> None:
    """Print how to trust the repository's commands, unless they are trusted."""
    if not trust.is_trusted(repo, settings.load_settings(repo, include_client_files=False)):
        terminal.print_status(
            f"{PROJECT_SETTINGS_FILE} has commands that are not trusted, so operations that run them fail. "
            "To review and allow them, run:\n  wtsync trust"
        )


def _is_unquoted_command(arguments: list[str]) -> bool:
    """Return whether `arguments` look like the words of one command, as in `wtsync set check npm test`."""
    return len(arguments) > 1 and not any(" " in argument for argument in arguments)
