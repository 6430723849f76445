"""Which loss a bare `undo` selects after merges, moves, commits and concurrent sessions."""

import pytest

from support import agent
from support.sandbox import write_file

DIVERGE_SCRIPT = (
    "git switch -qc theirs; echo theirs >README.md; git commit -qam theirs; git switch -q main;"
    "echo ours >README.md; git commit -qam ours"
)


def test_loss_during_a_merge_does_not_revert_the_users_later_edits(sandbox):
    sandbox.run_shell(f"{DIVERGE_SCRIPT}; git merge theirs || true")
    agent.delete_in_turn(sandbox, "notes")
    agent.run_user_shell(sandbox, "echo resolved >README.md; echo user >src/app.js")
    sandbox.run_wtsync("undo")
    actual = [agent.read_text(sandbox, name) for name in ("notes", "README.md", "src/app.js")]
    assert actual == ["draft\n", "resolved\n", "user\n"]


def test_a_file_that_a_finished_rebase_left_behind_is_not_an_aborted_operation(sandbox):
    sandbox.run_shell("git rev-parse HEAD >.git/REBASE_HEAD; echo draft >notes")
    agent.run_script_turn(sandbox, "rm notes; echo agent >src/app.js")
    assert sandbox.run_json("undo")["restored"] == ["notes"]


def test_merge_at_an_interval_checkpoint_does_not_replace_the_loss(sandbox):
    sandbox.run_shell(f"{DIVERGE_SCRIPT}; echo draft >notes")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "rm notes")
        agent.run_bash_tool(sandbox, "git merge theirs")
        agent.make_checkpoint_due(sandbox)
        agent.run_write_tool(sandbox, sandbox.main / "README.md", "resolved\n")
        agent.run_bash_tool(sandbox, "echo new >feature; git add -A; git commit -qm merged")
    expected_head = sandbox.run_git("rev-parse", "HEAD")
    sandbox.run_wtsync("undo")
    actual = (
        agent.read_text(sandbox, "notes"),
        agent.read_text(sandbox, "feature"),
        sandbox.run_git("rev-parse", "HEAD"),
    )
    assert actual == ("draft\n", "new\n", expected_head)


def test_bare_undo_keeps_a_new_file_that_the_user_edited_and_committed(sandbox):
    write_file(sandbox.main / "generated/old")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "rm -rf generated; mkdir generated; echo agent >generated/new")
    agent.run_user_shell(sandbox, "echo user >generated/new; git add -A; git commit -qm user")
    sandbox.run_wtsync("undo")
    assert agent.read_text(sandbox, "generated/new") == "user\n"


def test_loss_after_an_undo_in_the_same_turn_is_the_latest(sandbox):
    sandbox.run_shell("echo draft >notes; echo plan >plan")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "rm notes")
        agent.run_bash_tool(sandbox, "wtsync undo")
        agent.run_script(sandbox, "rm plan")
    sandbox.run_wtsync("undo")
    assert (agent.read_text(sandbox, "notes"), agent.read_text(sandbox, "plan")) == ("draft\n", "plan\n")


def test_loss_between_the_turns_of_another_session_is_found(sandbox):
    write_file(sandbox.main / "notes", "draft\n")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "ls")
        agent.send_prompt(sandbox, session="s2")
        agent.end_turn(sandbox, session="s2")
        agent.run_script(sandbox, "rm notes")
        agent.send_prompt(sandbox, session="s2")
        agent.end_turn(sandbox, session="s2")
    sandbox.run_wtsync("undo")
    assert agent.read_text(sandbox, "notes") == "draft\n"


def test_stash_and_pop_across_an_interval_checkpoint_is_not_a_loss(sandbox):
    write_file(sandbox.main / "README.md", "user\n")
    agent.delete_in_turn(sandbox, "notes")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "git stash")
        agent.make_checkpoint_due(sandbox)
        agent.run_bash_tool(sandbox, "git stash pop")
        agent.run_bash_tool(sandbox, "echo agent >>README.md")
    sandbox.run_wtsync("undo")
    assert (agent.read_text(sandbox, "notes"), agent.read_text(sandbox, "README.md")) == ("draft\n", "user\nagent\n")


def test_file_that_a_script_reverted_is_restored_after_an_unrelated_commit(sandbox):
    write_file(sandbox.main / "README.md", "user\n")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "git checkout README.md")
        agent.run_bash_tool(sandbox, "echo new >src/app.js; git commit -qam feature; echo x >scratch")
        agent.run_bash_tool(sandbox, "rm scratch")
    sandbox.run_wtsync("undo")
    assert agent.read_text(sandbox, "README.md") == "user\n"


def test_reused_prompt_checkpoint_does_not_join_two_turns(sandbox):
    agent.delete_in_turn(sandbox, "notes")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "echo x >scratch")
        agent.run_bash_tool(sandbox, "rm scratch")
    with agent.run_turn(sandbox):
        pass
    assert sandbox.run_json("undo")["restored"] == ["scratch"]


def test_each_path_gets_its_latest_loss(sandbox):
    sandbox.run_shell("echo 1 >first; echo 2 >second")
    for name in ("first", "second"):
        with agent.run_turn(sandbox):
            agent.run_script(sandbox, f"rm {name}")
    sandbox.run_wtsync("undo", "--", "first", "second")
    assert (agent.read_text(sandbox, "first"), agent.read_text(sandbox, "second")) == ("1\n", "2\n")


@pytest.mark.parametrize(
    "command", ["git mv -f src/app.js notes", "mv notes old && rm old", "mkdir old; mv notes old; rm -r old"]
)
def test_snapshot_covers_the_agents_recent_file(sandbox, command):
    with agent.run_turn(sandbox):
        agent.run_write_tool(sandbox, sandbox.main / "notes", "agent\n")
        agent.run_bash_tool(sandbox, command)
    sandbox.run_wtsync("undo")
    assert agent.read_text(sandbox, "notes") == "agent\n"


def test_aborted_merge_keeps_user_edits_after_a_reused_checkpoint(sandbox):
    sandbox.run_shell(f"{DIVERGE_SCRIPT}; git merge theirs || true; echo resolved >README.md; git add README.md")
    agent.run_script_turn(sandbox, "git merge --abort")
    with agent.run_turn(sandbox):
        pass
    agent.run_user_shell(sandbox, "echo user >src/app.js")
    sandbox.run_wtsync("undo")
    assert (agent.read_text(sandbox, "README.md"), agent.read_text(sandbox, "src/app.js")) == ("resolved\n", "user\n")


def test_user_chmod_is_kept_after_a_reused_checkpoint(sandbox):
    sandbox.run_shell("echo draft >notes; echo x >report; chmod 600 report")
    agent.run_script_turn(sandbox, "rm notes")
    with agent.run_turn(sandbox):
        pass
    agent.run_user_shell(sandbox, "chmod 644 report")
    sandbox.run_wtsync("undo")
    assert (sandbox.main / "report").stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize(
    "command",
    [
        "mkdir hold; mv dist hold/; mv hold/dist .; rm -rf hold",
        "mv dist dist.bak; mv dist.bak dist; rm -rf dist.bak",
        "mv dist out && rm -f out/*.tmp",
    ],
)
def test_move_without_a_loss_does_not_prompt(sandbox, command):
    sandbox.run_shell("mkdir dist; truncate -s 300M dist/data")
    with agent.run_turn(sandbox):
        result = agent.run_bash_tool(sandbox, command)
    assert result.permission_reason == ""
    assert result.notice == ""


def test_each_path_is_restored_from_an_older_command(sandbox):
    sandbox.run_shell("echo new >src/new.js; echo draft >notes")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "rm -r src")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "rm notes")
    sandbox.run_wtsync("undo", "--", "notes", "src")
    assert [agent.read_text(sandbox, name) for name in ("notes", "src/new.js", "src/app.js")] == [
        "draft\n",
        "new\n",
        "old\n",
    ]


def test_reverted_deletion_of_trailing_lines_is_restored(sandbox):
    sandbox.commit_files({"config": "keep\nobsolete\n"})
    agent.delete_in_turn(sandbox, "notes")
    write_file(sandbox.main / "config", "keep\n")
    agent.run_script_turn(sandbox, "git checkout config")
    sandbox.run_wtsync("undo")
    assert (agent.read_text(sandbox, "config"), agent.read_text(sandbox, "notes")) == ("keep\n", None)


def test_paths_that_need_the_files_of_two_commits_are_refused(sandbox):
    sandbox.run_shell("echo new >src/new.js; echo draft >notes")
    agent.run_bash_tool(sandbox, "rm -r src")
    sandbox.run_git("commit", "-q", "--allow-empty", "-m", "later")
    agent.run_bash_tool(sandbox, "rm notes")
    assert "one path at a time" in sandbox.run_wtsync("undo", "--", "notes", "src", expect=1).stderr
    assert not (sandbox.main / "notes").exists()
