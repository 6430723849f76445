"""What a bare `undo` restores, what it leaves alone, and how paths limit it."""

import itertools
import re
import time

import pytest

from support import agent
from support.sandbox import make_bash_call, write_file

SCRIPTS = [
    "git reset -q --hard; git clean -qfdx",
    "git -c alias.wipe='reset --hard' wipe",
    "for file in README.md .env loose.txt; do echo formatted >$file; done",
    "rm -r notes dist",
    "git stash -qu; git stash clear",
]


def read_texts(sandbox, *names):
    return [agent.read_text(sandbox, name) for name in names]


@pytest.mark.parametrize(("script", "has_turn_ended"), list(zip(SCRIPTS, itertools.cycle([True, False]))))
def test_uncommitted_content_is_restored_whatever_destroyed_it(sandbox, script, has_turn_ended):
    sandbox.run_shell("git commit -q --allow-empty -m empty")
    agent.make_changes(sandbox, sandbox.main)
    sandbox.run_git("rm", "-q", "--cached", "intended")
    expected_state = agent.get_full_state(sandbox, sandbox.main)
    agent.send_prompt(sandbox)
    agent.run_script(sandbox, script)
    if has_turn_ended:
        agent.end_turn(sandbox)
    sandbox.run_wtsync("undo")
    assert agent.get_full_state(sandbox, sandbox.main) == expected_state


@pytest.mark.quick
def test_the_agents_new_files_and_edits_of_committed_files_stay(sandbox):
    write_file(sandbox.main / "notes", "draft\n")
    with agent.run_turn(sandbox):
        agent.run_write_tool(sandbox, sandbox.main / "notes", "replaced\n")
        agent.run_script(sandbox, "echo new >new.js; echo edited >README.md")
    assert sandbox.run_json("undo")["restored"] == ["notes"]
    assert read_texts(sandbox, "notes", "new.js", "README.md") == ["draft\n", "new\n", "edited\n"]


def test_a_loss_is_found_from_a_later_turn_that_lost_nothing(sandbox):
    write_file(sandbox.main / "notes", "draft\n")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "rm notes")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "touch new.js")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "wtsync undo")
    assert read_texts(sandbox, "notes", "new.js") == ["draft\n", ""]


def test_an_older_snapshot_is_not_applied_in_place_of_the_last_turns_loss(sandbox):
    sandbox.run_shell("echo abandoned >README.md; echo draft >notes")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "git checkout README.md")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "rm notes")
    sandbox.run_wtsync("undo")
    assert read_texts(sandbox, "README.md", "notes") == ["hello\n", "draft\n"]


def test_an_older_snapshot_is_not_applied_after_a_script_dropped_a_commit(sandbox):
    write_file(sandbox.main / "README.md", "abandoned\n")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "git checkout README.md")
    commit = sandbox.commit_files({"feature.js": "done\n"})
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "git reset -q --hard HEAD~")
    message = sandbox.run_wtsync("undo", expect=1).stderr
    assert commit[:12] in message
    sandbox.run_shell(re.search("run: (.*)", message)[1])
    assert sandbox.run_git("rev-parse", "HEAD") == commit
    assert sandbox.run_git("status", "--porcelain") == ""


def test_a_recognised_command_does_not_hide_what_a_script_deleted_in_the_same_turn(sandbox):
    sandbox.run_shell("echo draft >notes; echo 1 >old.log; echo 2 >last.log")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "rm old.log")
        agent.run_script(sandbox, "rm notes")
        agent.run_bash_tool(sandbox, "rm last.log")
    assert sandbox.run_json("undo")["restored"] == ["last.log", "notes"]


def test_the_users_changes_between_turns_are_not_a_loss(sandbox):
    sandbox.run_shell("echo first >notes; echo junk >junk")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "true")
    sandbox.run_shell("echo second >notes; rm junk")
    sandbox.run_wtsync("undo", expect=1)
    agent.send_prompt(sandbox)
    sandbox.run_wtsync("undo", expect=1)
    assert read_texts(sandbox, "notes", "junk") == ["second\n", None]


def test_what_is_destroyed_after_a_turn_is_restored_by_id(sandbox):
    with agent.run_turn(sandbox):
        agent.run_write_tool(sandbox, sandbox.main / "feature.js", "done\n")
    sandbox.run_git("clean", "-qf")
    latest, _ = sandbox.run_json("undo", "--list")
    assert (latest["kind"], latest["files"]) == ("turn end", ["feature.js"])
    sandbox.run_wtsync("undo", latest["id"])
    assert read_texts(sandbox, "feature.js") == ["done\n"]


@pytest.mark.parametrize(
    ("command", "next_event"),
    [
        ("git clean -fd", agent.send_prompt),
        ("rm notes", agent.end_turn),
        ("rm notes", None),
        ("echo x >notes", agent.send_prompt),
        ("echo x >notes", None),
        ("git reset --hard HEAD~", agent.end_turn),
    ],
)
def test_a_denied_command_is_not_undone(sandbox, command, next_event):
    sandbox.commit_files({"second": "x\n"})
    write_file(sandbox.main / "notes", "first\n")
    agent.send_prompt(sandbox)
    agent.run_bash_tool(sandbox, "ls")
    time.sleep(0.05)  # file timestamps are coarse
    sandbox.run_tool_hook(make_bash_call(command))
    sandbox.run_shell("echo second >notes; echo new >src/new.js")
    if next_event:
        next_event(sandbox)
    sandbox.run_wtsync("undo", expect=1)
    assert read_texts(sandbox, "notes", "src/new.js") == ["second\n", "new\n"]


def test_only_an_undo_by_id_deletes_what_the_command_created_and_never_a_later_edit(sandbox):
    write_file(sandbox.main / "dist/data")
    snapshot_id = agent.run_bash_tool(sandbox, "rm -r dist; mkdir dist; touch dist/built dist/edited").snapshot_id
    time.sleep(0.05)  # file timestamps are coarse
    write_file(sandbox.main / "dist/edited", "mine\n")
    assert sandbox.run_json("undo")["restored"] == ["dist/data"]
    sandbox.run_wtsync("undo", snapshot_id)
    assert read_texts(sandbox, "dist/data", "dist/built", "dist/edited") == ["x\n", None, "mine\n"]


@pytest.mark.parametrize("selection", ["latest", "--turn", "id"])
def test_paths_limit_any_undo(sandbox, selection):
    commit = sandbox.commit_files({"src/lib/util.js": "old\n"})
    sandbox.run_shell("for name in README.md src/app.js src/lib/util.js; do echo mine >$name; done")
    with agent.run_turn(sandbox):
        snapshot_id = agent.run_bash_tool(sandbox, "git reset --hard HEAD~").snapshot_id
    arguments = {"latest": [], "id": [snapshot_id]}.get(selection, [selection])
    sandbox.run_wtsync("undo", *arguments, "--", "lib/", "../README.md", cwd=sandbox.main / "src")
    assert read_texts(sandbox, "README.md", "src/app.js", "src/lib/util.js") == ["mine\n", "old\n", "mine\n"]
    assert sandbox.run_git("rev-parse", "HEAD") != commit


def test_invalid_arguments_are_refused_and_change_nothing(sandbox):
    assert "no prompt was recorded" in sandbox.run_wtsync("undo", "--turn", expect=1).stderr
    write_file(sandbox.main / "notes")
    agent.run_bash_tool(sandbox, "rm notes")
    assert "nothing to restore in README.md" in sandbox.run_wtsync("undo", "--", "README.md", expect=1).stderr
    assert "is outside" in sandbox.run_wtsync("undo", "--", "../elsewhere", expect=2).stderr
    sandbox.run_wtsync("undo", "--turn", "0123abcd", expect=2)
    sandbox.run_wtsync("undo", "--list", "--turn", expect=2)
    assert read_texts(sandbox, "notes") == [None]


def test_the_list_shows_turns_and_commands_together(sandbox):
    sandbox.run_shell("echo draft >notes; echo junk >junk")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "rm junk")
        agent.run_script(sandbox, "rm notes")
    assert re.search(r" rm +junk\n.* \[prompt\] +junk, notes\n$", sandbox.run_wtsync("undo", "--list").stdout)


def test_paths_select_their_own_latest_loss(sandbox):
    sandbox.run_shell("echo 1 >first; echo 2 >second; echo 3 >other")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "rm first second")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "rm other")
    sandbox.run_wtsync("undo", "--", "first")
    sandbox.run_wtsync("undo", "--", "second")
    assert read_texts(sandbox, "first", "second", "other") == ["1\n", "2\n", None]


def test_an_appended_log_and_a_commit_in_a_nested_clone_are_not_losses(sandbox):
    clone = sandbox.create_repo("app/vendor")
    sandbox.run_shell("echo draft >notes; mkdir dist; echo 1 >dist/server.log")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "rm notes")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "echo 2 >>dist/server.log; git -C vendor commit -q --allow-empty -m new")
    assert sandbox.run_json("undo")["restored"] == ["notes"]
    assert sandbox.run_git("log", "-1", "--format=%s", cwd=clone) == "new"


def test_a_rebase_that_a_script_aborted_is_resumed(sandbox):
    sandbox.run_shell("git switch -qc theirs; echo theirs >README.md; git commit -qam theirs; git switch -q main")
    sandbox.commit_files({"README.md": "ours\n"})
    sandbox.run_shell("git rebase theirs || echo half-resolved >README.md")
    expected_state = agent.get_full_state(sandbox, sandbox.main)
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "git rebase --abort")
    sandbox.run_wtsync("undo")
    assert agent.get_full_state(sandbox, sandbox.main) == expected_state
