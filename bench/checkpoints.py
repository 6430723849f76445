"""The prompt hook, a checkpoint and a snapshot of a large checkout, and listing many checkpoints."""

import json
import sys
import time
from pathlib import Path

from bench.harness import (
    WTSYNC,
    commit_all,
    make_hook_job,
    make_job,
    measure_medians,
    print_heading,
    print_row,
    run_command,
)
from bench.hooks import SESSION, HookFixture
from wtsync.undo.checkpoints import create_checkpoint

DIRTY_FILE_COUNT = 8
REFORMATTED_FILE_COUNT = 3000


def run_section() -> None:
    print_heading("Checkpoints")
    measure_prompt_hook()
    hooks = HookFixture("large", 30_000)
    measure_large_checkout(hooks)
    measure_many_modified_files(hooks)
    measure_list()


def measure_prompt_hook() -> None:
    hooks = HookFixture("prompted")
    payload = hooks.make_event_payload("UserPromptSubmit", prompt="Fix the failing test. " * 10)
    jobs = [make_hook_job(hooks.get_command("UserPromptSubmit"), payload), make_hook_job(hooks.empty, payload)]

    def wait_for_background_job() -> None:
        time.sleep(0.25)
        jobs[1]()  # the first process after a pause is slow

    actual, empty = measure_medians(jobs, 21, wait_for_background_job)
    print_row("the prompt hook / an empty hook", actual, empty, 3)


def measure_large_checkout(hooks: HookFixture) -> None:
    (hooks.main / ".gitignore").write_text("node_modules/\n")
    commit_all(hooks.main)
    time.sleep(2.1)  # git rereads every file that is as new as the index
    status = make_job("git", "status", "--porcelain", cwd=hooks.main)
    status()
    hooks.start_turn(hooks.main)

    def edit_files() -> None:
        for number in range(DIRTY_FILE_COUNT):
            (hooks.main / f"src/pkg0/file{number}.txt").write_text(f"edited {time.time()}\n" * 100)
            (hooks.main / f"src/pkg1/new{number}.txt").write_text(f"new {time.time()}\n" * 100)

    turn_end = make_hook_job(hooks.get_command("Stop"), hooks.make_event_payload("Stop"))
    reset_payload = hooks.make_tool_payload("PreToolUse", hooks.main, "Bash", {"command": "git reset --hard"})
    jobs = {
        "checkpoint at the end of a turn": turn_end,
        "checkpoint at a prompt": lambda: hooks.start_turn(hooks.main),
        "snapshot before git reset --hard": make_hook_job(hooks.get_command("PreToolUse"), reset_payload),
    }
    baseline_jobs = [make_job(sys.executable, "-c", "pass"), status]
    *times, python_start, git = measure_medians([*jobs.values(), *baseline_jobs], 15, edit_files)
    for label, seconds in zip(jobs, times, strict=True):
        print_row(f"{label} / status + Python", seconds, python_start + git, 1.5 if "checkpoint" in label else None)


def measure_many_modified_files(hooks: HookFixture) -> None:
    """Time a turn that edits one file, after a formatter has modified many."""
    paths = sorted(hooks.main.glob("src/*/file*.txt"))[:REFORMATTED_FILE_COUNT]
    for path in paths:
        path.write_text(path.read_text().replace(" ", "  "))
    time.sleep(2.1)  # a checkpoint rereads every file that is newer than two seconds

    def edit_file() -> None:
        paths[0].write_text(f"edited {time.time()}\n")

    jobs = [
        make_hook_job(hooks.get_command("Stop"), hooks.make_event_payload("Stop")),
        make_job(sys.executable, "-c", "pass"),
        make_job("git", "status", "--porcelain", cwd=hooks.main),
    ]
    actual, python_start, git = measure_medians(jobs, 5, edit_file)
    print_row("turn end, 3,000 modified files / status + Python", actual, python_start + git)


def measure_list() -> None:
    jobs = []
    for checkpoint_count in (1000, 10):
        hooks = HookFixture(f"listed{checkpoint_count}")
        create_checkpoints(hooks.main, checkpoint_count)
        if len(json.loads(run_command(WTSYNC, "undo", "--list", "--json", cwd=hooks.main))) != checkpoint_count:
            raise SystemExit(f"undo --list does not show {checkpoint_count} checkpoints")
        jobs.append(make_job(WTSYNC, "undo", "--list", cwd=hooks.main))
    many, few = measure_medians(jobs, 15)
    print_row("undo --list, 1,000 checkpoints / 10", many, few, 2)


def create_checkpoints(root: Path, count: int) -> None:
    for index in range(count):
        (root / f"src/pkg0/file{index % 8}.txt").write_text(f"version {index}\n")
        create_checkpoint(root, "prompt", SESSION)
