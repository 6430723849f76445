"""Codex. Its payloads are parsed in lib/clients/codex."""

from wtsync.clients.activity import Activity, ClientSession, State, apply_transcript
from wtsync.clients.client import TURN_END_TIMEOUT_SECONDS, Client, HomeLocation, Hook, Payload
from wtsync.clients.variables import EnvironmentVariables

_GUARDED_TOOLS = "Bash|apply_patch"


def _build_write_input(path: str, text: str) -> Payload:
    added_lines = "".join(f"+{line}\n" for line in text.splitlines())
    return {"command": f"*** Begin Patch\n*** Add File: {path}\n{added_lines}*** End Patch\n"}


def _get_entry_state(entry: Payload) -> State | None:
    match entry["payload"]["type"]:
        case "task_started" | "function_call_output" | "custom_tool_call_output":
            return "working"
        case "task_complete":
            return "failed" if entry["payload"].get("error") else "idle"
        case "turn_aborted":
            return "idle"
    return None


def _resolve_activity(session: ClientSession, recorded: Activity) -> Activity:
    return apply_transcript(session.transcript, _get_entry_state, recorded)


CODEX = Client(
    name="codex",
    title="Codex",
    program="codex",
    home_location=HomeLocation("CODEX_HOME", ".codex"),
    guard_hooks=(
        Hook("PreToolUse", "pre-tool.sh", _GUARDED_TOOLS),
        Hook("PostToolUse", "post-tool.sh", _GUARDED_TOOLS),
        Hook("SessionStart"),
        Hook("SessionEnd", timeout=3),
        Hook("UserPromptSubmit", can_block=False),
        Hook("Stop", timeout=TURN_END_TIMEOUT_SECONDS, can_block=False),
        Hook("PermissionRequest", can_block=False),
        Hook("Interrupt", can_block=False),
    ),
    variables=EnvironmentVariables(session="CODEX_SESSION_ID"),
    hooks_file="hooks.json",
    allowed_keys=("description", "hooks"),
    requires_hook_trust=True,
    write_tool="apply_patch",
    build_write_input=_build_write_input,
    resolve_activity=_resolve_activity,
    hides_approval=True,
    bypass_hook_trust_flag="--dangerously-bypass-hook-trust",
    no_daemon_flags=("--no-daemon",),
    writable_directory_flag="--add-dir",
    no_sandbox_arguments=("--dangerously-bypass-approvals-and-sandbox", "--yolo", "danger-full-access"),
    resume_arguments=("resume", "{session}"),
    headless_subcommand="exec",
)
