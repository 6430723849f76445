"""The installed hooks, against an empty bash hook."""

import json
import os
import statistics
import sys
import uuid
from pathlib import Path

from bench import command_mix
from bench.harness import WTSYNC, make_hook_job, make_repo, measure_medians, print_heading, print_row, run_command

SESSION = str(uuid.uuid4())

PREFILTER_WORST_CASES = {
    "a 2 KB commit message": 'git commit -m "' + "Fix it, and say why.\n" * 95 + '"',
    "a 7 KB commit message": 'git commit -m "' + "Fix it, and say why.\n" * 320 + '"',
    "500 quoted words": "echo " + "'a' " * 500,
    "30 paths": "touch " + "src/pkg0/new/a " * 30,
    "600 bytes of 2": "echo 2>&1 " + "2" * 580,
    "3,000 escapes": "echo a" + "\n" * 3000,
    "150 short options": "tool " + "-abcdef " * 150,
    "a 7 KB program": "python3 - <<'EOF'\n" + "print(rows['a/b'], 'c')\n" * 290 + "EOF",
    "1,000 characters as \\u": "git commit -m '" + "é" * 1000 + "'",
}


class HookFixture:
    def __init__(self, name: str = "app", file_count: int = 300) -> None:
        self.main = make_repo(name, file_count)
        self.worktree = Path.home() / "worktrees" / f"{name}-feature"
        self.transcript = Path.home() / ".claude/projects" / str(self.main).replace("/", "-") / SESSION
        run_command("git", "worktree", "add", self.worktree, cwd=self.main)
        run_command(WTSYNC, "install", self.main)
        os.environ["CLAUDE_PROJECT_DIR"] = str(self.main)
        self.settings = json.loads((self.main / ".claude/settings.local.json").read_text())
        (Path.home() / "empty.sh").touch()
        # Bash 3.2 reads its input a byte at a time, and must start `date` for the log.
        self.allowance = 0.5 if run_command("bash", "-c", "echo $BASH_VERSINFO") == "3" else 0
        self.empty = f"bash {Path.home()}/empty.sh"

    def get_command(self, event: str) -> str:
        return str(self.settings["hooks"][event][0]["hooks"][0]["command"])

    def make_tool_payload(self, event: str, cwd: Path, tool: str, tool_input: dict[str, str], agent: str = "") -> str:
        fields: dict[str, object] = {"session_id": SESSION, "transcript_path": f"{self.transcript}.jsonl"}
        fields |= {"cwd": str(cwd), "prompt_id": SESSION, "permission_mode": "acceptEdits"}
        fields |= {"agent_id": agent, "agent_type": "general-purpose"} if agent else {}
        fields |= {"effort": {"level": "medium"}, "context_window": {"context_window_size": 1000000}}
        fields |= {"hook_event_name": event, "tool_name": tool, "tool_input": tool_input}
        fields |= {"tool_response": tool_input} if event == "PostToolUse" else {}
        return json.dumps(fields | {"tool_use_id": "toolu_01"}, separators=(",", ":")) + "\n"

    def make_event_payload(self, event: str, **fields: str) -> str:
        common_fields = {"session_id": SESSION, "transcript_path": f"{self.transcript}.jsonl", "cwd": str(self.main)}
        return json.dumps(common_fields | {"hook_event_name": event} | fields, separators=(",", ":")) + "\n"

    def start_turn(self, checkout: Path) -> None:
        """Send a prompt, and wait for its checkpoint as the first tool does."""
        make_hook_job(self.get_command("UserPromptSubmit"), self.make_event_payload("UserPromptSubmit", prompt="Go."))()
        make_hook_job(
            self.get_command("PreToolUse"), self.make_tool_payload("PreToolUse", checkout, "Bash", {"command": "ls"})
        )()

    def make_write_input(self, size: int) -> dict[str, str]:
        return {"file_path": f"{self.worktree}/src/pkg0/new.txt", "content": "some text\n" * (size // 10)}

    def compare_call(
        self, label: str, target: float, cwd: Path, tool: str, tool_input: dict[str, str], agent: str = ""
    ) -> None:
        for event in ("PreToolUse", "PostToolUse"):
            payload = self.make_tool_payload(event, cwd, tool, tool_input, agent)
            actual, empty = measure_medians(
                [make_hook_job(self.get_command(event), payload), make_hook_job(self.empty, payload)], 100
            )
            print_row(f"{label}, {event.removesuffix('ToolUse').lower()}", actual, empty, target + self.allowance)

    def add_scripts(self) -> None:
        """Create the scripts that the command mix refers to."""
        for name, text in command_mix.SCRIPTS.items():
            script = self.worktree / name
            script.parent.mkdir(exist_ok=True)
            script.write_text(text)
            script.chmod(0o755)

    def compare_mix(self) -> None:
        """Print the mean and the median of the per-command median times."""
        self.add_scripts()
        for event in ("PreToolUse", "PostToolUse"):
            actual = []
            empty = []
            for template in command_mix.COMMANDS:
                command = template.replace("{wt}", str(self.worktree))
                payload = self.make_tool_payload(event, self.worktree, "Bash", {"command": command})
                times = measure_medians(
                    [make_hook_job(self.get_command(event), payload), make_hook_job(self.empty, payload)], 5
                )
                actual.append(times[0])
                empty.append(times[1])
            label = f"{len(actual)} mixed commands, {event.removesuffix('ToolUse').lower()}"
            print_row(f"{label}, mean", statistics.mean(actual), statistics.mean(empty), 5 + self.allowance)
            print_row(f"{label}, median", statistics.median(actual), statistics.median(empty), 3 + self.allowance)

    def compare_with_validator(self, label: str, command: str) -> None:
        """Compare `command` with and without the prefilter, which a long payload bypasses."""
        filtered = self.make_tool_payload("PreToolUse", self.worktree, "Bash", {"command": command})
        parsed = self.make_tool_payload(
            "PreToolUse", self.worktree, "Bash", {"command": command, "description": "x" * 9000}
        )
        actual, validator = measure_medians(
            [make_hook_job(self.get_command("PreToolUse"), payload) for payload in (filtered, parsed)], 9
        )
        print_row(label, actual, validator, 2)

    def compare_with_allowance(self, label: str, size: int, allowance: str, factor: float) -> None:
        """Compare a Write of `size` bytes with three empty hooks plus `factor` runs of the command `allowance`."""
        for event in ("PreToolUse", "PostToolUse"):
            payload = self.make_tool_payload(event, self.main, "Write", self.make_write_input(size))
            jobs = [
                make_hook_job(self.get_command(event), payload),
                make_hook_job(self.empty, ""),
                make_hook_job(allowance, payload),
            ]
            actual, empty, unavoidable = measure_medians(jobs, 30)
            print_row(f"{label}, {event.removesuffix('ToolUse').lower()}", actual, 3 * empty + factor * unavoidable, 1)


def run_section() -> None:
    hooks = HookFixture()
    hooks.start_turn(hooks.main)
    print_heading("Hooks, against an empty bash hook")
    hooks.compare_call("Write, no rule applies", 2, hooks.main, "Write", hooks.make_write_input(100))
    hooks.compare_call("A command, no rule applies", 2.2, hooks.main, "Bash", {"command": "npm test 2>&1 | tail -20"})
    hooks.compare_call("Write, restricted by its directory", 3, hooks.worktree, "Write", hooks.make_write_input(100))
    session_variables = (f"CLAUDE_CODE_SESSION_ID={SESSION}", f"CLAUDE_PID={os.getpid()}")
    run_command("env", *session_variables, WTSYNC, "marker", "start", "group-1", hooks.worktree)
    hooks.compare_call("Write, restricted by a marker", 3, hooks.main, "Write", hooks.make_write_input(100))

    metadata_path = hooks.transcript / "subagents/agent-a1.meta.json"
    metadata_path.parent.mkdir(parents=True)
    metadata_path.write_text(
        json.dumps({"agentType": "general-purpose", "description": "task", "toolUseId": "toolu_01"})
    )
    spawn_payload = hooks.make_tool_payload(
        "PreToolUse", hooks.main, "Agent", {"prompt": f"Worktree: {hooks.worktree}"}
    )
    make_hook_job(hooks.get_command("PreToolUse"), spawn_payload)()
    hooks.compare_call(
        "Write, a subagent restricted by its prompt", 3, hooks.main, "Write", hooks.make_write_input(100), "a1"
    )
    hooks.compare_mix()

    print_heading("Prefilter worst cases, against the validator alone")
    for label, command in PREFILTER_WORST_CASES.items():
        hooks.compare_with_validator(label, command)

    print_heading("Parsed commands, against python -I -S -c pass")
    python_start = make_hook_job(f"{sys.executable} -I -S -c pass", "")
    for label, command, target in (
        ("sed -i", "sed -i 's/a/b/' src/pkg0/*.txt && git diff", 6),
        ("a loop and a heredoc", "for d in a b; do cat > $d.md <<EOF\n$(date)\nEOF\ndone; rm -r a.md", 6),
        ("an interpreter", "python3 - <<EOF\nopen('src/$USER.txt', 'w').write('x')\nEOF", 6),
        ("an interpreter that names the main checkout", f"python3 -c 'open(\"{hooks.main}/a\")'", None),
        ("a 1 MB heredoc", "cat > big.txt <<EOF\n" + "some $HOME text\n" * 62_500 + "EOF", None),
    ):
        payload = hooks.make_tool_payload("PreToolUse", hooks.worktree, "Bash", {"command": command})
        actual, baseline = measure_medians([make_hook_job(hooks.get_command("PreToolUse"), payload), python_start], 30)
        print_row(label, actual, baseline, target)

    print_heading("Hooks under load, against their allowance")
    hooks.compare_with_allowance("10 MB Write (3 empty hooks + 2 x cat)", 10_000_000, "cat >/dev/null", 2)
    for number in range(50_000):
        Path(os.environ["TMPDIR"], f"tmp{number:08x}").touch()
    listing = 'ls -f "$TMPDIR" >/dev/null'
    hooks.compare_with_allowance("50,000 temp files (3 empty hooks + 1.5 x ls -f)", 100, listing, 1.5)
