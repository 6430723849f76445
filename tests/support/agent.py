"""Simulates an agent: runs its commands and file tools between the hooks that a client would run."""

import contextlib
import itertools
import json
import os
import re
import subprocess
import time
from typing import NamedTuple

from support.sandbox import make_bash_call, make_write_call, read_files, wait_until, write_file

# Every kind of change: staged, unstaged, both, untracked, ignored, deleted, intent-to-add, odd modes and names.
CHANGES_SCRIPT = r"""
echo staged >README.md; git add README.md; echo edited >README.md; chmod 600 README.md
echo new >src/added.js; git add src/added.js; echo edited >>src/app.js; chmod +x src/app.js
mkdir -m 700 notes; printf '\0\377\r\n' >'notes/-é [x] *'; ln -s nowhere notes/link; echo loose >loose.txt
echo later >intended; git add -N intended; rm gone
echo SECRET >.env; mkdir -p dist node_modules/dep; echo data >dist/data; echo dep >node_modules/dep/index.js
"""

_call_counter = itertools.count()


class HookResults(NamedTuple):
    before: subprocess.CompletedProcess
    after: subprocess.CompletedProcess | None

    @property
    def permission_reason(self):
        return json.loads(self.before.stdout or "{}").get("hookSpecificOutput", {}).get("permissionDecisionReason", "")

    @property
    def notice(self):
        """The message that the client shows to the user."""
        return json.loads(self.after.stdout or "{}").get("systemMessage", "")

    @property
    def snapshot_id(self):
        return re.search(r"wtsync undo (\w+)", self.notice)[1]


def run_bash_tool(sandbox, command, cwd=None, has_after=True, **fields):
    cwd = cwd or sandbox.main
    fields |= {"tool_use_id": f"call{os.getpid()}-{next(_call_counter)}"}
    before = sandbox.run_tool_hook(make_bash_call(command), cwd=cwd, **fields)
    if before.returncode or before.stdout:
        return HookResults(before, None)
    sandbox.run_command("bash", "-c", command, cwd=cwd, expect=None)
    after = sandbox.run_tool_hook(make_bash_call(command), "PostToolUse", cwd=cwd, **fields) if has_after else None
    return HookResults(before, after)


def send_prompt(sandbox, cwd=None, session="s1"):
    """Return once the checkpoint of the prompt is stored."""
    result = sandbox.run_session_hook("UserPromptSubmit", cwd, session=session, prompt="Continue.")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    wait_until(lambda: " /" in get_turn_file(sandbox, session).read_text())


def end_turn(sandbox, cwd=None, session="s1"):
    result = sandbox.run_session_hook("Stop", cwd, session=session)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@contextlib.contextmanager
def run_turn(sandbox, cwd=None):
    send_prompt(sandbox, cwd)
    yield
    end_turn(sandbox, cwd)


def get_turn_file(sandbox, session="s1"):
    return sandbox.home / ".wtsync/sessions" / session / "turn"


def make_checkpoint_due(sandbox):
    os.utime(get_turn_file(sandbox), (1, 1))


def run_script(sandbox, script, cwd=None, **fields):
    """Run `script` from a file, so that no hook sees what it does."""
    path = sandbox.tmp / f"script{next(_call_counter)}.sh"
    path.write_text(script)
    return run_bash_tool(sandbox, f"bash {path}", cwd, **fields)


def run_script_turn(sandbox, script):
    with run_turn(sandbox):
        run_script(sandbox, script)


def delete_in_turn(sandbox, name):
    """Create the untracked file `name`, and run a turn that loses it."""
    write_file(sandbox.main / name, "draft\n")
    run_script_turn(sandbox, f"rm {name}")


def run_user_shell(sandbox, script):
    time.sleep(0.06)  # exceeds the resolution of file timestamps
    sandbox.run_shell(script)


def read_text(sandbox, name):
    path = sandbox.main / name
    return path.read_text() if path.exists() else None


def run_write_tool(sandbox, path, text, cwd=None):
    assert sandbox.run_tool_hook(make_write_call(path), cwd=cwd).returncode == 0
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    assert sandbox.run_tool_hook(make_write_call(path), "PostToolUse", cwd=cwd).returncode == 0


def get_full_state(sandbox, path):
    """Return the result of `get_state`, together with HEAD, the index, and any git operation in progress."""
    # The description of a detached HEAD depends on the reflog.
    status = re.sub("HEAD detached .*", "detached", sandbox.run_git("status", cwd=path))
    index = sandbox.run_git("ls-files", "-s", cwd=path)
    return get_state(sandbox, path), status, index, sandbox.run_git("rev-parse", "HEAD", cwd=path)


def make_changes(sandbox, path):
    sandbox.commit_files({"gone": "x\n", "src/clean.js": "clean\n"}, cwd=path)
    sandbox.run_shell(CHANGES_SCRIPT, cwd=path)


def get_state(sandbox, path):
    """Return the status, both diffs, the stash, and the content and mode of each file outside node_modules."""
    script = "git status --porcelain=v2 -uall; git diff; echo; git diff --cached; git stash list --format='%H %gs'"
    files = {name: value for name, value in read_files(path).items() if "node_modules" not in name}
    return sandbox.run_shell(script, cwd=path), files


def add_submodule(sandbox):
    """Commit a new repository as the submodule `lib`."""
    sandbox.run_git("-c", "protocol.file.allow=always", "submodule", "-q", "add", sandbox.create_repo("library"), "lib")
    sandbox.commit_files({})


def list_snapshots(sandbox):
    return list(sandbox.home.glob(".wtsync/saves/*/*/save.json"))


def read_stored_contents(sandbox):
    return sorted(file.read_bytes() for file in sandbox.home.glob(".wtsync/saves/*/contents/*"))
