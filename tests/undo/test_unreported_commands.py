"""What a bare `undo` does with a command that was denied, was interrupted or runs in the background."""

import re

import pytest

from support import agent
from support.sandbox import make_bash_call, write_file


def deny_command(sandbox, command):
    sandbox.run_tool_hook(make_bash_call(command))


def deny_at_permission_prompt(sandbox, command):
    deny_command(sandbox, command)
    sandbox.run_session_hook("PermissionRequest", tool_name="Bash")


def test_denied_reset_does_not_drop_the_users_amended_commit(sandbox):
    sandbox.commit_files({"feature": "first\n"})
    with agent.run_turn(sandbox):
        deny_command(sandbox, "git reset --hard HEAD~")
    agent.run_user_shell(sandbox, "echo fixed >feature; git commit -qa --amend -m amended")
    expected_head = sandbox.run_git("rev-parse", "HEAD")
    sandbox.run_wtsync("undo", expect=1)
    assert (sandbox.run_git("rev-parse", "HEAD"), agent.read_text(sandbox, "feature")) == (expected_head, "fixed\n")


def test_denied_checkout_is_not_applied_after_an_edit_and_commit(sandbox):
    write_file(sandbox.main / "README.md", "first\n")
    with agent.run_turn(sandbox):
        deny_command(sandbox, "git checkout .")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "echo second >>README.md; git commit -qam feature")
    sandbox.run_wtsync("undo", expect=1)
    assert agent.read_text(sandbox, "README.md") == "first\nsecond\n"


def test_denied_rm_is_not_applied_after_the_user_deleted_the_file(sandbox):
    write_file(sandbox.main / "junk")
    agent.delete_in_turn(sandbox, "notes")
    with agent.run_turn(sandbox):
        deny_command(sandbox, "rm junk")
    agent.run_user_shell(sandbox, "rm junk")
    sandbox.run_wtsync("undo")
    assert (agent.read_text(sandbox, "notes"), agent.read_text(sandbox, "junk")) == ("draft\n", None)


def test_a_command_that_awaits_approval_is_not_applied_after_the_user_deleted_its_file(sandbox):
    write_file(sandbox.main / "notes", "draft\n")
    agent.send_prompt(sandbox)
    agent.run_write_tool(sandbox, sandbox.main / "junk", "agent\n")
    agent.run_script(sandbox, "rm notes")
    deny_at_permission_prompt(sandbox, "rm junk")
    agent.run_user_shell(sandbox, "rm junk")
    assert sandbox.run_json("undo")["restored"] == ["notes"]


def test_a_reset_whose_end_was_not_reported_is_undone(sandbox):
    commit = sandbox.commit_files({"feature": "first\n"})
    agent.send_prompt(sandbox)
    agent.run_bash_tool(sandbox, "git reset -q --hard HEAD~", has_after=False)
    agent.send_prompt(sandbox)
    sandbox.run_wtsync("undo")
    assert (sandbox.run_git("rev-parse", "HEAD"), agent.read_text(sandbox, "feature")) == (commit, "first\n")


def test_reset_without_post_tool_event_does_not_drop_a_later_commit(sandbox):
    sandbox.commit_files({"feature": "first\n"})
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "git reset -q --hard HEAD~", has_after=False)
    expected_head = sandbox.commit_files({"new": "user\n"})
    assert "moved HEAD" in sandbox.run_wtsync("undo", expect=1).stderr
    assert (sandbox.run_git("rev-parse", "HEAD"), agent.read_text(sandbox, "new")) == (expected_head, "user\n")


@pytest.mark.parametrize("has_next_prompt", [False, True])
def test_no_older_snapshot_is_applied_after_an_interrupted_script_overwrote_a_file(sandbox, has_next_prompt):
    sandbox.run_shell("echo junk >junk; echo draft >notes")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "rm junk")
    agent.send_prompt(sandbox)
    agent.run_script(sandbox, "echo overwritten >notes", has_after=False)
    if has_next_prompt:
        agent.send_prompt(sandbox)
    command = re.search("run: (.*) PATH", sandbox.run_wtsync("undo", expect=1).stderr)[1]
    sandbox.run_shell(f"{command} notes")
    assert (agent.read_text(sandbox, "notes"), agent.read_text(sandbox, "junk")) == ("draft\n", None)


def test_background_rm_that_runs_after_the_turn_is_undone(sandbox):
    agent.delete_in_turn(sandbox, "junk")
    write_file(sandbox.main / "notes", "draft\n")
    call = make_bash_call("sleep 30; rm notes")
    call["input"]["run_in_background"] = True
    with agent.run_turn(sandbox):
        sandbox.run_tool_hook(call)
        sandbox.run_tool_hook(call, "PostToolUse", tool_response={"backgroundTaskId": "b1"})
    agent.run_user_shell(sandbox, "rm notes")  # the background command's effect
    sandbox.run_wtsync("undo")
    assert (agent.read_text(sandbox, "notes"), agent.read_text(sandbox, "junk")) == ("draft\n", None)


def test_interrupted_stash_drop_is_undone_after_the_next_prompt(sandbox):
    agent.delete_in_turn(sandbox, "junk")
    sandbox.run_shell("echo draft >README.md; git stash -q")
    agent.send_prompt(sandbox)
    agent.run_bash_tool(sandbox, "git stash drop; echo x >log", has_after=False)
    agent.send_prompt(sandbox)
    sandbox.run_wtsync("undo")
    assert (len(sandbox.run_git("stash", "list").splitlines()), agent.read_text(sandbox, "junk")) == (1, None)


def test_interrupted_rm_is_undone_after_a_later_denial(sandbox):
    agent.delete_in_turn(sandbox, "junk")
    agent.send_prompt(sandbox)
    agent.run_write_tool(sandbox, sandbox.main / "notes", "agent\n")
    agent.run_bash_tool(sandbox, "rm notes", has_after=False)
    agent.send_prompt(sandbox)
    deny_at_permission_prompt(sandbox, "make")
    sandbox.run_wtsync("undo")
    assert (agent.read_text(sandbox, "notes"), agent.read_text(sandbox, "junk")) == ("agent\n", None)


def test_user_edit_after_a_denial_does_not_block_undo(sandbox):
    sandbox.run_shell("echo draft >notes; echo first >plan")
    agent.run_script_turn(sandbox, "rm notes")
    agent.send_prompt(sandbox)
    deny_at_permission_prompt(sandbox, "make")
    agent.run_user_shell(sandbox, "echo second >plan")
    sandbox.run_wtsync("undo")
    assert (agent.read_text(sandbox, "notes"), agent.read_text(sandbox, "plan")) == ("draft\n", "second\n")


def test_interrupted_reset_followed_by_a_checkout_is_undone(sandbox):
    sandbox.commit_files({"feature": "first\n"})
    write_file(sandbox.main / "feature", "draft\n")
    agent.send_prompt(sandbox)
    agent.run_write_tool(sandbox, sandbox.main / "feature", "agent\n")
    agent.run_bash_tool(sandbox, "git reset -q --hard HEAD~ && git checkout -qb retry", has_after=False)
    sandbox.run_wtsync("undo")
    assert agent.read_text(sandbox, "feature") == "agent\n"
