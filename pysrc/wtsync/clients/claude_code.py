"""Claude Code. Its payloads are parsed in lib/clients/claude-code."""

import contextlib
import json
from pathlib import Path

from wtsync.clients import hook_spec
from wtsync.clients.activity import FORMAT_ERRORS, Activity, ClientSession, State
from wtsync.clients.client import (
    TURN_END_TIMEOUT_SECONDS,
    Client,
    Diagnostics,
    EventNames,
    HomeLocation,
    Hook,
    InstructionFiles,
    PluginLayout,
)
from wtsync.clients.variables import DEFAULT_CLIENT_VARIABLES

_SHELL_TOOLS = "Bash|Monitor|PowerShell"
_GUARDED_TOOLS = f"Write|Edit|MultiEdit|NotebookEdit|{_SHELL_TOOLS}|EnterWorktree|ExitWorktree"
# "shell" is the status between turns while a command, such as a server, runs in the background.
_STATES: dict[str, State] = {"busy": "working", "waiting": "waiting", "idle": "idle", "shell": "idle"}


def _resolve_activity(session: ClientSession, recorded: Activity) -> Activity:
    """Prefer the file from which `claude agents` reports. It lacks only the difference between idle and failed."""
    # The session may have another CLAUDE_CONFIG_DIR than this process. Transcripts are in its projects/NAME/.
    home = Path(session.transcript).parent.parent.parent if session.transcript else session.home
    with contextlib.suppress(*FORMAT_ERRORS):
        record = json.loads((home / f"sessions/{session.pid}.json").read_bytes())
        state = _STATES[record["status"]]
        if record["sessionId"] == session.id and (state, recorded.state) != ("idle", "failed"):
            return Activity(state, record["statusUpdatedAt"] / 1000)
    return recorded


CLAUDE_CODE = Client(
    name="claude-code",
    title="Claude Code",
    program="claude",
    home_location=HomeLocation("CLAUDE_CONFIG_DIR", ".claude"),
    guard_hooks=(
        Hook("PreToolUse", "pre-tool.sh", f"{_GUARDED_TOOLS}|Agent"),
        Hook("PostToolUse", "post-tool.sh", _GUARDED_TOOLS),
        Hook("PostToolUseFailure", "post-tool.sh", _SHELL_TOOLS),
        Hook("SessionStart"),
        Hook("SessionEnd", timeout=60),
        Hook("UserPromptSubmit", can_block=False),
        Hook("PermissionRequest", can_block=False),
        Hook("Stop", timeout=TURN_END_TIMEOUT_SECONDS, can_block=False),
        Hook("StopFailure", can_block=False),
        Hook("SubagentStop", timeout=TURN_END_TIMEOUT_SECONDS, can_block=False),
    ),
    backend_hooks=(Hook("WorktreeCreate", timeout=3600), Hook("WorktreeRemove", timeout=600), Hook("SubagentStart")),
    events=EventNames(create_worktree="WorktreeCreate"),
    variables=DEFAULT_CLIENT_VARIABLES,
    diagnostics=Diagnostics(
        init_arguments=("--init-only",),
        doctor_arguments=("doctor",),
        invalid_settings_heading="Invalid settings",
        environment={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
    ),
    directory=".claude",
    managed_settings_files=(
        "/etc/claude-code/managed-settings.json",
        "/Library/Application Support/ClaudeCode/managed-settings.json",
    ),
    disabling_settings={"disableAllHooks": True, "allowManagedHooksOnly": True},
    disabling_variables=("CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SIMPLE"),
    worktree_settings={"baseRef": "baseRef", "sparsePaths": "sparsePaths", "symlinkDirectories": "symlinkDirs"},
    plugins=PluginLayout(
        enabled_key="enabledPlugins",
        installed_file="plugins/installed_plugins.json",
        hooks_file=hook_spec.HOOKS_FILE,
        manifest_file=hook_spec.MANIFEST_FILE,
    ),
    instructions=InstructionFiles(
        files=("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"),
        rules_directory=".claude/rules",
        local_file="CLAUDE.local.md",
    ),
    enter_tool="EnterWorktree",
    task_key="description",
    resolve_activity=_resolve_activity,
)
