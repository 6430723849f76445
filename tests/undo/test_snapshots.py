"""When a command gets a snapshot, and what the snapshot contains."""

import compileall
import os

from support import agent
from support.sandbox import PROJECT_ROOT, make_bash_call, read_files, write_executable, write_file
from wtsync.undo import limits

HARMLESS_COMMANDS = [
    "rm -rf node_modules",
    "rm -rf ./node_modules/dep src/__pycache__ .venv",
    "rm src/clean.js",
    "rm -f absent .git/index.lock",
    "rm dist",
    "git checkout -b topic",
    "git checkout main",
    "git checkout -- src/clean.js",
    "git restore --staged src/added.js",
    "git reset --soft HEAD",
    "echo more >>README.md",
    "cp README.md src/clean.js",
    "sed -i s/a/b/ src/clean.js",
    "tee -a README.md </dev/null",
    "git clean -n",
    "git stash drop",
    "git commit -m 'rm -rf .; git reset --hard'",
    "echo git reset --hard",
]


def test_a_command_that_puts_nothing_at_risk_gets_no_snapshot(sandbox):
    agent.make_changes(sandbox, sandbox.main)
    sandbox.run_shell("mkdir -p src/__pycache__ .venv/lib/python3; touch src/__pycache__/a.pyc .venv/pyvenv.cfg")
    for index, command in enumerate(HARMLESS_COMMANDS):
        result = sandbox.run_tool_hook(make_bash_call(command), tool_use_id=f"call{index}")
        assert (result.returncode, result.stdout, result.stderr) == (0, "", ""), command
        assert agent.list_snapshots(sandbox) == agent.read_stored_contents(sandbox) == [], command


def test_a_snapshot_changes_no_repository_file_and_stores_each_content_at_risk_once(sandbox):
    sandbox.run_wtsync("list")
    agent.make_changes(sandbox, sandbox.main)
    for name in ("copies/a", "copies/b"):
        write_file(sandbox.main / name, "SECRET\n")
    expected_state = read_files(sandbox.main), read_files(sandbox.main / ".git")
    for _ in range(2):
        sandbox.run_tool_hook(make_bash_call("rm -r copies .env node_modules"))
    assert (read_files(sandbox.main), read_files(sandbox.main / ".git")) == expected_state
    assert agent.read_stored_contents(sandbox) == [b"SECRET\n"]
    assert len(agent.list_snapshots(sandbox)) == 2
    assert (sandbox.home / ".wtsync/saves").stat().st_mode & 0o077 == 0


def test_a_command_that_discarded_nothing_leaves_no_snapshot_and_no_notice(sandbox):
    write_file(sandbox.main / "work")
    result = agent.run_bash_tool(sandbox, "git clean -f -e work")
    assert result.after.stdout == ""
    assert agent.list_snapshots(sandbox) == []


def test_a_blocked_command_gets_no_snapshot(sandbox, git_worktree):
    write_file(sandbox.main / "work")
    assert sandbox.is_blocked(make_bash_call(f"rm {sandbox.main}/work"), cwd=git_worktree)
    assert agent.list_snapshots(sandbox) == []


def test_a_command_in_another_repository_gets_no_snapshot(sandbox):
    other = sandbox.create_repo("other")
    write_file(other / "work")
    agent.run_bash_tool(sandbox, f"git -C {other} clean -f")
    assert agent.list_snapshots(sandbox) == []


def test_several_installations_produce_one_snapshot_and_one_notice(sandbox):
    sandbox.run_wtsync("install", "--user")
    sandbox.run_wtsync("install")
    write_file(sandbox.main / "work")

    def run_hooks(event):
        commands = sandbox.list_hook_commands(event)
        commands += sandbox.list_hook_commands(event, ".claude/settings.json", sandbox.home)
        return [sandbox.run_tool_hook(make_bash_call("rm work"), event, command=command).stdout for command in commands]

    run_hooks("PreToolUse")
    (sandbox.main / "work").unlink()
    assert len(agent.list_snapshots(sandbox)) == 1
    assert len(list(filter(None, run_hooks("PostToolUse")))) == 1


def test_the_user_is_prompted_if_the_files_at_risk_exceed_the_limit(sandbox):
    os.truncate(write_file(sandbox.main / "dist/model"), limits.MAX_BYTES + 1)
    assert "dist exceeds the limit of 200.0 MB" in agent.run_bash_tool(sandbox, "rm -rf dist").permission_reason
    assert (sandbox.main / "dist/model").exists()
    assert agent.read_stored_contents(sandbox) == []


def test_an_ignored_file_in_an_untracked_directory_counts_once_against_the_limit(sandbox):
    write_file(sandbox.main / "package/index.js")
    os.truncate(write_file(sandbox.main / "package/dist/model"), limits.MAX_BYTES // 2 + 1)
    assert "package/dist/model" in agent.run_bash_tool(sandbox, "rm -rf package").notice


def test_a_removal_by_name_does_not_narrow_the_snapshot_of_an_enclosing_directory(sandbox):
    notes = write_file(sandbox.main / "package/logs/notes")
    agent.run_bash_tool(sandbox, "find package/logs -name '*.log' -delete; rm -r package")
    sandbox.run_wtsync("undo")
    assert notes.exists()


def test_opaque_code_causes_no_prompt_and_undo_ignores_the_skipped_files(sandbox, git_worktree):
    os.truncate(write_file(sandbox.main / "dist/model"), limits.MAX_BYTES + 1)
    os.truncate(write_file(sandbox.main / "package/dist/model"), limits.MAX_BYTES + 1)
    write_file(sandbox.main / "package/index.js")
    write_file(sandbox.main / ".env", "mine\n")
    code = "import os, sys; os.chdir(sys.argv[1]); [open(n, 'a').write('x') for n in ('.env', 'dist/model')]"
    assert not agent.run_bash_tool(sandbox, f'python3 -c "{code}" {sandbox.main}', git_worktree).permission_reason
    assert sandbox.run_json("undo")["restored"] == [".env"]
    assert (sandbox.main / "dist/model").exists()


def test_the_user_is_prompted_if_the_disk_is_full(sandbox):
    write_file(sandbox.main / "work", "x" * 100_000)
    compileall.compile_dir(PROJECT_ROOT / "pysrc", quiet=1)  # under the limit, Python would write truncated bytecode
    limited = f"ulimit -f 8; bash {PROJECT_ROOT}/bin/pre-tool.sh"
    result = sandbox.run_tool_hook(make_bash_call("rm work"), command=limited)
    assert "could not snapshot it: " in agent.HookResults(result, None).permission_reason
    assert agent.read_stored_contents(sandbox) == []


def test_the_user_is_prompted_if_python_fails(sandbox):
    write_file(sandbox.main / "work")
    broken_python = write_executable(sandbox.tmp / "python", "echo 'cannot import wtsync' >&2; exit 1")
    write_file(sandbox.main / ".git/wtsync/python", f"{broken_python}\n")
    assert "cannot import wtsync" in agent.run_bash_tool(sandbox, "rm work").permission_reason
