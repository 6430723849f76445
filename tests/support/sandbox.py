"""An isolated HOME, TMPDIR and repository, with methods that run wtsync as users and Claude Code do."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from support.drivers import claude

PROJECT_ROOT = Path(__file__).resolve().parents[2]
VENV_BIN = Path(sys.executable).parent
WTSYNC = VENV_BIN / "wtsync"
CLAUDE = PROJECT_ROOT / "tests/node_modules/.bin/claude"
CLIENT_PROGRAMS = ("claude", "codex", "gemini", "copilot", "opencode")
NOBODY_UID = 65534
BLOCKED_PREFIX = "HOOK_BLOCKED: File operation must be within worktree"
GITCONFIG = "[user]\nname=Dev\nemail=dev@example.invalid\n[init]\ndefaultBranch=main\n[maintenance]\nauto=false\n"
DEFAULT_FILES = {"README.md": "hello\n", "src/app.js": "old\n", ".gitignore": ".env\nnode_modules/\ndist/\n"}


def write_file(path, text="x\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def make_tool_call(name, /, **arguments):
    """Return a tool call in the format of the scripted model."""
    return {"name": name, "input": arguments}


def make_bash_call(command):
    return make_tool_call("Bash", command=command)


def make_write_call(path):
    return make_tool_call("Write", file_path=str(path), content="x\n")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def write_executable(path, script):
    write_file(path, f"#!/bin/sh\n{script}\n").chmod(0o755)
    return path


def change_owner_to_nobody(directory):
    subprocess.run(["chown", "-R", str(NOBODY_UID), directory], check=True)


def read_lines(path):
    """Return the lines of a log that a script appends to, or none if it has not run."""
    return path.read_text().splitlines() if path.exists() else []


def is_running(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def read_files(root):
    """Return the content and mode of each file under `root`, and the target of each symlink, except in .git."""
    files = {}
    for path in root.rglob("*"):
        relative_path = path.relative_to(root)
        if ".git" in relative_path.parts:
            continue
        if path.is_symlink():
            files[str(relative_path)] = os.readlink(path)
        elif path.is_file():
            files[str(relative_path)] = (path.read_bytes(), path.stat().st_mode)
    return files


def build_path_without_clients(scratch_directory):
    """Return PATH without the developer's agent clients, which `wtsync doctor` would otherwise start."""
    directories = []
    for index, directory in enumerate(map(Path, os.get_exec_path())):
        if any((directory / name).exists() for name in CLIENT_PROGRAMS):
            replacement = scratch_directory / f"path{index}"
            replacement.mkdir()
            for program in directory.iterdir():
                if program.name not in CLIENT_PROGRAMS:
                    (replacement / program.name).symlink_to(program)
            directory = replacement
        directories.append(str(directory))
    return os.pathsep.join(directories)


def get_dead_pid():
    with subprocess.Popen(["true"]) as process:
        return process.pid


def check_result(result, expected_exit_code):
    """Return `result`, after asserting that it is no crash and has `expected_exit_code`, unless that is None."""
    assert expected_exit_code in (None, result.returncode), f"exit {result.returncode}\n{result.stdout}{result.stderr}"
    assert "internal error" not in result.stderr and "Traceback" not in result.stderr, result.stderr
    return result


class Sandbox:
    def __init__(self, base):
        self.root = base.resolve()
        self.home, self.tmp = self.root / "home", self.root / "tmp"
        self.tmp.mkdir()
        write_file(self.home / ".gitconfig", GITCONFIG)
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "TMUX_TMPDIR": str(self.tmp),
            "PATH": f"{VENV_BIN}:{build_path_without_clients(self.root)}",
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.main = self.create_repo("app")

    def run_command(self, *argv, cwd=None, env=None, stdin="", expect=0):
        result = subprocess.run(
            argv,
            cwd=cwd or self.main,
            env=self.env | {key: str(value) for key, value in (env or {}).items()},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=300,
        )
        return check_result(result, expect)

    def run_shell(self, script, *args, **options):
        return self.run_command("bash", "-ec", script, "-", *args, **options).stdout.rstrip("\n")

    def run_git(self, *args, **options):
        return self.run_command("git", *args, **options).stdout.rstrip("\n")

    def run_wtsync(self, *args, **options):
        return self.run_command(WTSYNC, *args, **options)

    def run_json(self, *args, **options):
        return json.loads(self.run_wtsync(*args, "--json", **options).stdout)

    def create_repo(self, name, files=DEFAULT_FILES):
        repo = self.home / name
        repo.mkdir(parents=True)
        self.run_git("init", "-q", cwd=repo)
        self.commit_files(files, cwd=repo)
        return repo

    def commit_files(self, files, cwd=None):
        cwd = cwd or self.main
        for name, text in files.items():
            write_file(cwd / name, text)
        self.run_git("add", "-A", cwd=cwd)
        self.run_git("commit", "-qm", f"Change {len(files)} in {cwd.name}", cwd=cwd)
        return self.run_git("rev-parse", "HEAD", cwd=cwd)

    def add_git_worktree(self, name, repo=None):
        """Create a worktree with plain git, and return its path."""
        path = self.home / "trees" / name
        self.run_git("worktree", "add", "-q", path, cwd=repo)
        return path

    def add_origin(self, branch="main"):
        """Add a bare repository as origin, and return a second clone of it."""
        origin, peer = self.home / "origin.git", self.home / "peer"
        self.run_git("clone", "-q", "--bare", self.main, origin)
        self.run_git("branch", "-m", branch, cwd=origin)
        self.run_git("remote", "add", "origin", origin)
        self.run_git("fetch", "-q", "origin")
        self.run_git("clone", "-q", origin, peer)
        return peer

    def write_settings(self, trust=True, **worktree):
        write_file(self.main / ".wtsync/settings.json", json.dumps({"worktree": worktree}))
        if trust:
            self.run_wtsync("trust", "--yes")

    def list_branches(self):
        return self.run_git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()

    def list_worktrees(self):
        return re.findall("^worktree (.*)", self.run_git("worktree", "list", "--porcelain"), re.MULTILINE)

    def run_maintenance(self, **options):
        """Run the background job in the foreground."""
        return self.run_wtsync("hook", "maintenance", self.main, **options)

    def request_refill(self):
        write_file(self.main / ".git/wtsync/refill-requested", "")

    def refill_spares(self, **options):
        self.request_refill()
        return self.run_maintenance(**options)

    def list_maintenance_jobs(self):
        """Return the background jobs of every repository in the home directory, whichever release started them."""

        def is_job(process):
            with contextlib.suppress(psutil.Error):
                return re.search(rf"wtsync hook \w+ {re.escape(str(self.home))}", " ".join(process.cmdline()))

        return list(filter(is_job, psutil.process_iter()))

    def wait_for_maintenance(self):
        while jobs := self.list_maintenance_jobs():
            wait_until(lambda: not any(is_running(job.pid) for job in jobs), seconds=240)

    def list_spares(self):
        """Wait for the maintenance job, and return the paths of the spares."""
        self.wait_for_maintenance()
        return [Path(path) for path in self.list_worktrees() if re.search(r"/\.?spare-\w{8}$", path)]

    def disable_maintenance(self):
        """Wait for any maintenance job that has started, and return an environment in which none starts."""
        self.wait_for_maintenance()
        return self.build_env_without_maintenance()

    def build_env_without_maintenance(self):
        write_file(self.root / "no-maintenance/nice", "#!/bin/sh\n").chmod(0o755)
        return {"PATH": f"{self.root}/no-maintenance:{self.env['PATH']}"}

    def use_reftable(self):
        if self.run_command("git", "refs", "migrate", "--ref-format=reftable", expect=None).returncode:
            pytest.skip("this git has no reftable; `make test-versions` runs one that has")

    def use_lfs(self):
        self.add_origin()
        self.run_git("lfs", "install")
        self.run_git("lfs", "track", "*.bin")
        self.commit_files({"base.bin": "base\n"})
        self.run_git("push", "-q", "origin", "main")

    def collect_garbage(self):
        self.run_git("reflog", "expire", "--expire=now", "--all")
        self.run_git("gc", "-q", "--prune=now")

    def create_worktree(self, *args, **options):
        return Path(self.run_wtsync("new", *args, **options).stdout[:-1])

    def create_worktree_with_commit(self, name, files, *flags):
        path = self.create_worktree(name, *flags)
        self.commit_files(files, cwd=path)
        return path

    def list_rows(self, **options):
        return {row["name"]: row for row in self.run_json("list", **options)}

    def get_state(self, path):
        """Return the files, index and HEAD of the checkout at `path`."""
        return read_files(path), self.run_git("status", "--porcelain=v2", "--branch", "-uall", cwd=path)

    def start_marker(self, worktree, group="group-1", *flags, session="", **options):
        env = {"CLAUDE_CODE_SESSION_ID": session} | options.pop("env", {})
        return Path(self.run_wtsync("marker", "start", group, worktree, *flags, env=env, **options).stdout[:-1])

    def build_payload(self, event, cwd=None, session="s1", agent=None, **fields):
        common_fields = {"session_id": session, "transcript_path": f"{self.home}/.claude/projects/app/{session}.jsonl"}
        common_fields |= {"cwd": str(cwd or self.main)} | ({"agent_id": agent} if agent else {})
        return json.dumps(common_fields | {"hook_event_name": event} | fields, separators=(",", ":"), default=str)

    def run_hook(self, command, payload, cwd=None, env=None):
        """Run a hook as Claude Code does: through sh, with a socket for its input."""
        env = self.env | {"CLAUDE_PROJECT_DIR": self.main} | (env or {})
        client_socket, hook_socket = socket.socketpair()

        def send_payload():
            with contextlib.suppress(OSError), client_socket:
                client_socket.sendall(payload.encode() + b"\n")

        with hook_socket:
            threading.Thread(target=send_payload).start()
            return subprocess.run(
                ["/bin/sh", "-c", command],
                cwd=cwd if cwd and Path(cwd).is_dir() else self.home,
                env={key: str(value) for key, value in env.items()},
                stdin=hook_socket.fileno(),
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=120,
            )

    def run_tool_hook(self, tool_call, event="PreToolUse", cwd=None, env=None, command=None, **fields):
        """Send `tool_call` to the project's hook script, or to `command` if one is given."""
        script = "pre-tool.sh" if event == "PreToolUse" else "post-tool.sh"
        fields = {"tool_name": tool_call["name"], "tool_input": tool_call["input"], "tool_use_id": "t1"} | fields
        payload = self.build_payload(event, cwd, **fields)
        return self.run_hook(command or f"bash '{PROJECT_ROOT}/bin/{script}'", payload, cwd or self.main, env)

    def is_blocked(self, tool_call, **options):
        result = self.run_tool_hook(tool_call, **options)
        assert result.returncode == 0 or result.stderr.startswith(BLOCKED_PREFIX), result.stderr
        assert result.returncode == 2 or not result.stderr, result.stderr
        return result.returncode == 2

    def run_session_hook(self, event, cwd=None, env=None, command=None, **fields):
        command = command or f"bash '{PROJECT_ROOT}/bin/session-hook.sh'"
        return self.run_hook(command, self.build_payload(event, cwd, **fields), cwd or self.main, env)

    def list_hook_commands(self, event, file=".claude/settings.local.json", repo=None):
        groups = json.loads(((repo or self.main) / file).read_bytes())["hooks"].get(event, [])
        return [hook["command"] for group in groups for hook in group["hooks"]]

    def run_claude(self, turns, *args, cwd=None, subagents=None, env=None, mode="bypassPermissions", prompt="Go."):
        """Run the real client against a scripted model, and return its tool calls."""
        script = {"prompt": prompt, "main": turns, "subagents": subagents or {}}
        # The client refuses to bypass permissions as root unless it is told that the machine is disposable.
        env = {"PATH": self.env["PATH"], "IS_SANDBOX": "1"} | (env or {})
        if self.run_shell("echo $BASH_VERSINFO") == "3":
            env["SHELL"] = shutil.which("zsh")  # as on a Mac, since the client refuses some commands in that bash
        args = ["--permission-mode", mode, *map(str, args)]
        report = claude.run_client(str(CLAUDE), cwd or self.main, script, self.root, args, env, timeout=240)
        assert report["exit_code"] == 0, report["stdout"] + report["stderr"]
        return report["calls"]

    def read_model_requests(self):
        return (self.root / "requests.json").read_text()
