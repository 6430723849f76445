"""The hooks of Codex, Gemini CLI and Copilot CLI, against an empty bash hook, with Claude Code's targets."""

import json
import os
import statistics
from pathlib import Path

from bench import command_mix
from bench.harness import WTSYNC, make_hook_job, measure_medians, print_heading, print_row, run_command
from bench.hooks import SESSION, HookFixture
from wtsync.clients import GUARD_ONLY_CLIENTS
from wtsync.clients.client import Client, Payload
from wtsync.install import hook_commands, targets

ROUND_COUNT = 60


class ClientFixture:
    def __init__(self, hooks: HookFixture, client: Client) -> None:
        self.hooks = hooks
        self.client = client
        run_command(WTSYNC, "install", "--client", client.name)
        target = targets.get_user_target(client)
        self.commands = {
            "pre": hook_commands.build_hook_command(target, client.guard_hooks[0]),
            "post": hook_commands.build_hook_command(target, client.guard_hooks[1]),
        }

    def measure_hook(self, stage: str, cwd: Path, call: Payload, round_count: int) -> list[float]:
        """Return the median seconds of the `stage` hook and of an empty hook, both started in `cwd` on `call`."""
        common_fields = {"transcript_path": f"{self.hooks.transcript}.jsonl", "timestamp": "2027-01-01T00:00:00.000Z"}
        payload = json.dumps(common_fields | call, separators=(",", ":"))
        os.chdir(cwd)
        os.environ["CLAUDE_PROJECT_DIR"] = str(cwd)
        return measure_medians(
            [make_hook_job(self.commands[stage], payload), make_hook_job(self.hooks.empty, payload)], round_count
        )

    def compare_call(self, label: str, target: float, cwd: Path, call: Payload) -> None:
        for stage in self.commands:
            print_row(
                f"{label}, {stage}", *self.measure_hook(stage, cwd, call, ROUND_COUNT), target + self.hooks.allowance
            )

    def compare_write(self, label: str, target: float, cwd: Path, size: int) -> None:
        write = self.hooks.make_write_input(size)
        self.compare_call(
            label, target, cwd, self.client.build_write_payload(SESSION, str(cwd), write["file_path"], write["content"])
        )

    def compare_mix(self) -> None:
        worktree = self.hooks.worktree
        samples = []
        for template in command_mix.COMMANDS:
            call = self.client.build_shell_payload(SESSION, str(worktree), template.replace("{wt}", str(worktree)))
            samples.append(self.measure_hook("pre", worktree, call, 5))
        actual, empty = zip(*samples, strict=True)
        label = f"{len(samples)} mixed commands, pre"
        print_row(f"{label}, mean", statistics.mean(actual), statistics.mean(empty), 5 + self.hooks.allowance)
        print_row(f"{label}, median", statistics.median(actual), statistics.median(empty), 3 + self.hooks.allowance)


def run_section() -> None:
    hooks = HookFixture("clients")
    hooks.add_scripts()
    hooks.start_turn(hooks.main)  # all clients use the same session id
    original_cwd = Path.cwd()
    for name in ("codex", "gemini", "copilot"):
        fixture = ClientFixture(hooks, GUARD_ONLY_CLIENTS[name])
        print_heading(f"{fixture.client.title}, against an empty bash hook")
        fixture.compare_write("An edit, no rule applies", 2, hooks.main, 100)
        command = fixture.client.build_shell_payload(SESSION, str(hooks.main), "npm test 2>&1 | tail -20")
        fixture.compare_call("A command, no rule applies", 2.2, hooks.main, command)
        fixture.compare_write("A 5 KB edit in a worktree", 3, hooks.worktree, 5000)
        fixture.compare_mix()
    os.chdir(original_cwd)
