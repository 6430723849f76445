"""Undo of commands that move HEAD, abort a git operation, or overwrite a file."""

import itertools
import os

import pytest

from support import adapters, agent
from support.sandbox import write_file
from wtsync.undo import limits

OVERWRITES = [
    "cp src/clean.js README.md",
    "cp -r ../template/. .",
    "mv ../template/loose.txt loose.txt",
    "ln -sf nowhere loose.txt",
    "git show HEAD:README.md >README.md",
    "echo x >| 'loose.txt'",
    ": >.env",
    "echo x | tee loose.txt",
    "sed -i s/e/E/ README.md src/app.js",
    "perl -pi -e s/e/E/ README.md",
    "truncate -s 0 loose.txt",
    "dd if=/dev/null of=loose.txt",
    "git diff src | git apply -R",
    "find . -name '*.txt' -exec sed -i d {} +",
]


@pytest.mark.parametrize(
    "command",
    ["git reset --hard HEAD~", "git checkout -f old", "git switch -f --detach old", "git checkout -B main old"],
)
def test_head_moves_back_and_forward_again(sandbox, command):
    sandbox.run_git("branch", "old")
    agent.make_changes(sandbox, sandbox.main)
    if "-B" in command:
        sandbox.run_shell("git reset -q --hard")
    state_before = agent.get_full_state(sandbox, sandbox.main)
    agent.run_bash_tool(sandbox, command)
    state_after = agent.get_full_state(sandbox, sandbox.main)
    assert "Moved HEAD" in sandbox.run_wtsync("undo").stderr
    assert agent.get_full_state(sandbox, sandbox.main) == state_before
    sandbox.run_wtsync("undo")
    assert agent.get_full_state(sandbox, sandbox.main) == state_after


def test_a_dropped_commit_is_named_and_survives_garbage_collection(sandbox):
    commit = sandbox.commit_files({"feature.js": "done\n"})
    assert f"dropped the commit {commit[:12]}" in agent.run_bash_tool(sandbox, "git reset --hard HEAD~").notice
    (sandbox.main / ".git/ORIG_HEAD").unlink()
    sandbox.collect_garbage()
    sandbox.run_wtsync("undo")
    assert sandbox.run_git("rev-parse", "main") == commit
    assert sandbox.run_git("status", "--porcelain") == ""
    sandbox.run_git("fsck")


def test_a_branch_that_has_moved_since_the_command_stays(sandbox):
    dropped_commit = sandbox.commit_files({"feature.js": "done\n"})
    agent.run_bash_tool(sandbox, "git reset --hard HEAD~")
    later_commit = sandbox.commit_files({"later.js": "x\n"})
    assert dropped_commit[:12] in sandbox.run_wtsync("undo").stderr
    assert sandbox.run_git("rev-parse", "HEAD") == later_commit
    assert (sandbox.main / "feature.js").exists()
    assert (sandbox.main / "later.js").exists()


def test_head_does_not_return_to_a_branch_that_another_worktree_has_checked_out(sandbox):
    sandbox.run_git("branch", "old")
    write_file(sandbox.main / "README.md", "mine\n")
    agent.run_bash_tool(sandbox, "git checkout -f old")
    sandbox.run_git("worktree", "add", "-q", sandbox.home / "other", "main")
    sandbox.run_wtsync("undo")
    assert sandbox.run_git("branch", "--show-current") == "old"
    assert (sandbox.main / "README.md").read_text() == "mine\n"


def test_head_does_not_return_to_the_branch_of_a_checkout_with_a_separate_git_directory(sandbox):
    sandbox.run_git("init", "-q", "--separate-git-dir", sandbox.home / "app.git")
    sandbox.run_git("branch", "old")
    path = sandbox.add_git_worktree("feat")
    write_file(path / "README.md", "mine\n")
    agent.run_bash_tool(sandbox, "git checkout -f old", path)
    sandbox.run_git("switch", "-q", "feat")
    sandbox.run_wtsync("undo", cwd=path)
    assert sandbox.run_git("branch", "--show-current", cwd=path) == "old"
    assert (path / "README.md").read_text() == "mine\n"


@pytest.mark.parametrize(
    "command", ["merge --abort", "cherry-pick --abort", "cherry-pick --skip", "rebase --abort", "rebase --skip"]
)
@pytest.mark.version_dependent
def test_an_aborted_operation_is_restored_and_can_be_continued(sandbox, command):
    sandbox.run_shell("git switch -qc theirs; echo theirs >README.md; git commit -qam theirs; git switch -q main")
    sandbox.commit_files({"README.md": "ours\n"})
    operation = command.split()[0]
    sandbox.run_command("git", operation, "theirs", expect=1)
    sandbox.run_shell("echo resolved >README.md; git add README.md")
    expected_state = agent.get_full_state(sandbox, sandbox.main)
    assert "README.md" in agent.run_bash_tool(sandbox, f"git {command}").notice
    sandbox.run_wtsync("undo")
    assert agent.get_full_state(sandbox, sandbox.main) == expected_state
    sandbox.run_git(operation, "--continue", env={"GIT_EDITOR": "true"})
    assert sandbox.run_git("show", "main:README.md") == "resolved"


@pytest.mark.parametrize(("command", "is_restricted"), list(zip(OVERWRITES, itertools.cycle([False, True]))))
def test_an_overwrite_is_restored_without_any_checkpoint(sandbox, command, is_restricted):
    checkout = sandbox.add_git_worktree("feat") if is_restricted else sandbox.main
    write_file(checkout.parent / "template/loose.txt", "template\n")
    agent.make_changes(sandbox, checkout)
    expected_state = agent.get_full_state(sandbox, checkout)
    agent.run_bash_tool(sandbox, command, checkout)
    assert agent.get_full_state(sandbox, checkout) != expected_state
    sandbox.run_wtsync("undo", cwd=checkout)
    assert agent.get_full_state(sandbox, checkout) == expected_state


def test_an_ordinary_overwrite_neither_prompts_nor_is_reported_as_a_loss(sandbox):
    write_file(sandbox.main / "notes")
    os.truncate(write_file(sandbox.main / "export.csv"), limits.MAX_BYTES + 1)
    result = agent.run_bash_tool(sandbox, "sed -i s/x/y/ notes; echo rows >export.csv")
    assert (result.permission_reason, result.notice) == ("", "")


@pytest.mark.parametrize("adapter", [adapters.CODEX, adapters.COPILOT, adapters.OPENCODE], ids=lambda each: each.name)
@pytest.mark.parametrize(
    "lines",
    [["*** Delete File: notes"], ["*** Add File: notes", "+x"], ["*** Update File: README.md", "*** Move to: notes"]],
)
def test_a_file_that_a_patch_deletes_or_replaces_is_restored(sandbox, adapter, lines):
    notes = write_file(sandbox.main / "notes", "draft\n")
    tool_call = adapter.build_patch(adapters.build_patch_text(*lines), sandbox.main)
    assert adapter.get_block_reason(adapter.run_hook(sandbox, tool_call, sandbox.main)) == ""
    notes.unlink()
    sandbox.run_wtsync("undo")
    assert notes.read_text() == "draft\n"
