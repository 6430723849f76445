"""The type that describes an agent client. A client's module sets only the fields that differ from the defaults."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from wtsync.clients.activity import Activity, ClientSession
from wtsync.clients.variables import EnvironmentVariables

Payload = dict[str, Any]

TURN_END_TIMEOUT_SECONDS = 86400
"""The hook at the end of a turn may wait for the checks of other agents, and then run its own."""


class Hook(NamedTuple):
    event: str
    script: str = "session-hook.sh"
    matcher: str = ""
    timeout: int = 0
    """In the client's own unit. Zero selects the client's default."""
    can_block: bool = True
    """False for an event on which exit status 2 does harm, such as erasing the user's prompt."""


class HomeLocation(NamedTuple):
    """A client's home directory is `subdirectory` of `$variable`, which defaults to `~/default`."""

    variable: str
    default: str
    subdirectory: str = ""


class EventNames(NamedTuple):
    session_start: str = "SessionStart"
    before_tool: str = "PreToolUse"
    create_worktree: str = ""


class PluginLayout(NamedTuple):
    enabled_key: str = ""
    installed_file: str = ""
    """Relative to the client's home directory."""
    hooks_file: str = ""
    manifest_file: str = ""


class InstructionFiles(NamedTuple):
    """The instructions that a client reads from each ancestor of its working directory."""

    files: tuple[str, ...] = ()
    rules_directory: str = ""
    local_file: str = ""
    """The member of `files` that is not committed."""


class Diagnostics(NamedTuple):
    """How `wtsync doctor` runs a client."""

    init_arguments: tuple[str, ...] = ()
    """These make the client load its hooks and exit without calling a model."""
    doctor_arguments: tuple[str, ...] = ()
    """These make the client list its invalid settings under `invalid_settings_heading`."""
    invalid_settings_heading: str = ""
    environment: Mapping[str, str] = {}


def _build_payload(session: str, cwd: str, tool: str, tool_input: Payload) -> Payload:
    header = {"session_id": session, "cwd": cwd, "hook_event_name": "PreToolUse"}
    return {**header, "tool_name": tool, "tool_input": tool_input, "tool_use_id": os.urandom(8).hex()}


def _build_write_input(path: str, text: str) -> Payload:
    return {"file_path": path, "content": text}


class Client(NamedTuple):
    name: str
    """The value of `--client`, and the name of the adapter's directory in lib/clients."""
    title: str
    program: str
    home_location: HomeLocation
    guard_hooks: tuple[Hook, ...]
    """The first hook runs before a tool call."""
    backend_hooks: tuple[Hook, ...] = ()
    events: EventNames = EventNames()
    variables: EnvironmentVariables = EnvironmentVariables()
    diagnostics: Diagnostics = Diagnostics()

    # Hook registration
    hooks_file: str = "settings.json"
    """The file in which hooks are registered, relative to `home`."""
    hooks_format: Literal["settings", "standalone", "plugin"] = "settings"
    """Whether `hooks_file` is a JSON file shared with the user, a JSON file of wtsync's, or a script of wtsync's."""
    allows_comments: bool = False
    allowed_keys: tuple[str, ...] = ()
    """If not empty, any other top-level key makes the client ignore `hooks_file`."""
    shows_hook_names: bool = False
    """The client shows each hook's name to the user, or the whole command if the hook has no name."""
    filters_hook_environment: bool = False
    """In some environments, a hook receives only the variables that its entry lists."""
    requires_hook_trust: bool = False
    """The client skips a hook until the user trusts it, and identifies the hook by its index in `hooks_file`."""

    # Settings
    directory: str = ""
    """Contains the client's settings, hooks and skills. Relative to a checkout."""
    settings_name: str = "settings.json"
    local_settings_name: str = "settings.local.json"
    managed_settings_files: tuple[str, ...] = ()
    user_settings_files: tuple[str, ...] = ()
    """The files that can contain `disabling_settings`, relative to `home`."""
    project_settings_files: tuple[str, ...] = ()
    """The files that can contain `disabling_settings`, relative to a checkout."""
    disabling_settings: Mapping[str, bool | str] = {}
    """Maps a dotted key to the value, or list item, that disables the guard."""
    disabling_variables: tuple[str, ...] = ()
    worktree_settings: Mapping[str, str] = {}
    """Maps each of the client's keys under "worktree" to the equivalent key of wtsync's."""
    plugins: PluginLayout = PluginLayout()
    instructions: InstructionFiles = InstructionFiles()

    # Tools
    shell_tool: str = "Bash"
    write_tool: str = "Write"
    enter_tool: str = ""
    task_key: str = ""
    """The key that contains a subagent's task, in the subagent's metadata file."""
    build_payload: Callable[[str, str, str, Payload], Payload] = _build_payload
    build_write_input: Callable[[str, str], Payload] = _build_write_input

    # Agent state
    resolve_activity: Callable[[ClientSession, Activity], Activity] = lambda _, recorded: recorded
    """Returns a session's activity, given the one that its hooks recorded last."""
    hides_approval: bool = False
    """Neither a hook nor `resolve_activity` learns that the user has approved a command, until the command ends."""

    # Command line
    bypass_hook_trust_flag: str = ""
    no_daemon_flags: tuple[str, ...] = ()
    """Without these flags, a session inherits the environment of an earlier session."""
    writable_directory_flag: str = ""
    """Makes a directory writable in the sandbox, which otherwise denies writes to the git directory."""
    no_sandbox_arguments: tuple[str, ...] = ()
    resume_arguments: tuple[str, ...] = ("--resume", "{session}")
    headless_subcommand: str = ""
    """Runs the client without its terminal interface. It must precede `resume_arguments`."""

    @property
    def home(self) -> Path:
        variable, default, subdirectory = self.home_location
        return Path(os.environ.get(variable) or Path.home() / default, subdirectory).absolute()

    @property
    def shared_settings_file(self) -> str:
        """Relative to a checkout."""
        return f"{self.directory}/{self.settings_name}"

    @property
    def local_settings_file(self) -> str:
        """Relative to the main checkout."""
        return f"{self.directory}/{self.local_settings_name}"

    def build_write_payload(self, session: str, cwd: str, path: str, text: str) -> Payload:
        """Return the payload that the client sends before it writes `text` to `path`."""
        return self.build_payload(session, cwd, self.write_tool, self.build_write_input(path, text))

    def build_shell_payload(self, session: str, cwd: str, command: str) -> Payload:
        """Return the payload that the client sends before it runs `command`."""
        return self.build_payload(session, cwd, self.shell_tool, {"command": command})
