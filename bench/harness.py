"""Times complete processes in an isolated HOME, and prints each result with its target ratio."""

import contextlib
import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

Job = Callable[[], object]
WTSYNC = str(Path(sys.executable).with_name("wtsync"))
_DEVNULL_FD = os.open(os.devnull, os.O_WRONLY)
# wtsync skips the automatic maintenance of git, so the baselines must skip it too.
_GITCONFIG = "[user]\nname=Dev\nemail=dev@example.invalid\n[gc]\nauto=0\n[maintenance]\nauto=false\n"
_PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
_REGISTRY_ENVIRONMENT = {
    name: value for name, value in os.environ.items() if name.lower().endswith(("_proxy", "_ca_certs", "_registry"))
}


def initialize_environment(base: Path) -> None:
    os.environ.clear()
    os.environ.update(_REGISTRY_ENVIRONMENT)
    os.environ.update(HOME=str(base / "home"), TMPDIR=str(base / "tmp"), PATH=_PATH, LANG="C.UTF-8")
    (base / "tmp").mkdir()
    (base / "home").mkdir()
    (base / "home/.gitconfig").write_text(_GITCONFIG)


def delete_checkouts(base: Path) -> None:
    """Delete the directories under `base` that are as deep as a worktree. It is I/O-bound, so they go in parallel."""
    directories = [path for path in base.glob("home/*/*/*") if path.is_dir()]
    with ThreadPoolExecutor(max_workers=16) as executor:
        executor.map(shutil.rmtree, directories)


def run_command(*argv: str | Path, cwd: Path | None = None) -> str:
    result = subprocess.run(argv, cwd=cwd, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"{argv} exited {result.returncode}: {result.stderr}")
    return result.stdout.strip()


def make_job(*argv: str | Path, cwd: Path | None = None) -> Job:
    return lambda: run_command(*argv, cwd=cwd)


def start_cli() -> None:
    """Start Python and import typer, which every command does. It is the baseline for startup time."""
    run_command(sys.executable, "-c", "import typer")


def make_hook_job(command: str, payload: str) -> Job:
    """Return a job that runs the hook `command` as Claude Code does: through sh -c, with `payload` on a socket."""
    data = payload.encode()

    def run_hook() -> None:
        parent_socket, child_socket = socket.socketpair()
        with parent_socket, child_socket:
            actions = [(os.POSIX_SPAWN_DUP2, child_socket.fileno(), 0), (os.POSIX_SPAWN_DUP2, _DEVNULL_FD, 1)]
            pid = os.posix_spawn("/bin/sh", ["sh", "-c", command], os.environ, file_actions=actions)
            child_socket.close()
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                parent_socket.sendall(data)
        if os.waitpid(pid, 0)[1]:
            raise SystemExit(f"the hook refused {payload[:600]}")

    return run_hook


def measure_seconds(job: Job) -> float:
    start_time = time.perf_counter()
    job()
    return time.perf_counter() - start_time


def measure_medians(jobs: Sequence[Job], round_count: int, before_each: Job = lambda: None) -> list[float]:
    """Return the median seconds of each of `jobs`, after one warm-up round. They are interleaved to cancel drift."""

    def measure_job(job: Job) -> float:
        before_each()
        return measure_seconds(job)

    rounds = [list(map(measure_job, jobs)) for _ in range(round_count + 1)]
    return get_medians(rounds[1:])


def get_medians(rounds: Sequence[Sequence[float]]) -> list[float]:
    """Return the median of each job's times. Each of `rounds` has one time for each job."""
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def make_repo(name: str, file_count: int, directory: str = "src", suffix: str = ".txt") -> Path:
    """Create a repository with no remote, and one commit that has 8 files in each directory."""
    repo = Path.home() / name
    for number in range(file_count):
        path = repo / directory / f"pkg{number // 8}" / f"file{number}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"line {number}\n" * (20 + number % 150))
    run_command("git", "init", "-q", "-b", "main", repo)
    commit_all(repo)
    return repo


def commit_all(checkout: Path) -> None:
    run_command("git", "add", "-A", cwd=checkout)
    run_command("git", "commit", "-qm", "Change", cwd=checkout)


def print_heading(title: str, last_column: str = "") -> None:
    print(f"\n{title:<58}{'wtsync':>9}{'baseline':>9}{'ratio':>8}  {'target':<12}{last_column}")


def print_row(
    label: str, actual: float, baseline: float, target: float | None = None, unit: str = "ms", last_column: str = ""
) -> None:
    scale = 1000 if unit == "ms" else 1
    times = f"{actual * scale:>7.1f}{unit}{baseline * scale:>7.1f}{unit}"
    verdict = "" if target is None else f"{target:.2f} {'met' if actual <= baseline * target else 'MISSED'}"
    print(f"  {label:<56}{times}{actual / baseline:>8.2f}  {verdict:<12}{last_column}", flush=True)
