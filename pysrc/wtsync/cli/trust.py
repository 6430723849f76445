from typing import Annotated

import typer

from wtsync import terminal
from wtsync.cli.render.agents import warn_about_ignored_settings
from wtsync.errors import WtsyncError
from wtsync.git.repository import Repo
from wtsync.settings import load_settings
from wtsync.settings.files import PROJECT_SETTINGS_FILE
from wtsync.worktrees import trust


def run_command(yes: Annotated[bool, typer.Option("--yes", help="Do not prompt for confirmation.")] = False) -> None:
    """Show the commands in this repository's settings, and allow them to run."""
    repo = Repo()
    scripts = load_settings(repo).repository_scripts
    warn_about_ignored_settings(repo)
    if not scripts:
        trust.record_trust(repo, {})
        terminal.print_status(f"{PROJECT_SETTINGS_FILE} has no commands to trust.")
        return
    terminal.write_json(scripts)
    if not yes:
        if not terminal.is_interactive():
            raise WtsyncError("there is no terminal to prompt on", "If you have reviewed the commands, pass --yes.")
        if not terminal.prompt_for_choice("Allow these commands to run? [y/N]: ", ("y", "yes")):
            raise WtsyncError("the commands were not trusted")
    trust.record_trust(repo, scripts)
    terminal.print_status("Trusted these commands until they change.")
