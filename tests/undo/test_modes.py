"""The permissions of files and directories that git considers unmodified."""

import json

import pytest

from support import agent
from support.sandbox import PROJECT_ROOT, wait_until, write_file
from wtsync.undo import modes

# With stat data that differs from the index, git rewrites the file.
MAKE_README_PRIVATE = "chmod 600 README.md; touch -t 202001010000 README.md"


@pytest.fixture
def large_checkout(sandbox):
    """The main checkout, with so many files that only a prompt's checkpoint reads the mode of each."""
    sandbox.commit_files({f"many/{number}": "" for number in range(modes.MAX_FILES_READ_IN_FULL)})


def get_mode(sandbox, name):
    return (sandbox.main / name).stat().st_mode & 0o777


def find_turn_end_id(sandbox):
    return next(entry["id"] for entry in sandbox.run_json("undo", "--list") if entry["kind"] == "turn end")


@pytest.mark.parametrize("command", ["rm -r private", "git reset --hard HEAD~", "bash ../wipe.sh"])
def test_the_modes_of_unmodified_files_and_directories_are_restored(sandbox, command):
    sandbox.commit_files({"private/key": "secret\n", "private/run.sh": "x\n"})
    sandbox.run_shell("chmod 600 private/key; chmod 700 private; chmod 640 private/run.sh; echo edit >>private/run.sh")
    write_file(sandbox.home / "wipe.sh", "rm -r private")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, command)
    sandbox.run_wtsync("undo", *(["--turn"] if "wipe" in command else []))
    assert [get_mode(sandbox, name) for name in ("private", "private/key", "private/run.sh")] == [0o700, 0o600, 0o640]


@pytest.mark.parametrize("command", ["git reset --hard", "git checkout -- .", "git restore .", "git checkout -f main"])
def test_the_mode_of_an_unmodified_file_that_git_rewrote_is_restored(sandbox, command):
    sandbox.run_shell(f"{MAKE_README_PRIVATE}; echo edit >>src/app.js")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, command)
    assert get_mode(sandbox, "README.md") != 0o600
    sandbox.run_wtsync("undo")
    assert get_mode(sandbox, "README.md") == 0o600
    assert (sandbox.main / "src/app.js").read_text() == "old\nedit\n"


def test_a_snapshot_has_a_mode_that_the_agent_set_earlier_in_the_turn(sandbox):
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, f"{MAKE_README_PRIVATE}; echo edit >>src/app.js")
        agent.run_bash_tool(sandbox, "git reset --hard")
    sandbox.run_wtsync("undo")
    assert get_mode(sandbox, "README.md") == 0o600


@pytest.mark.usefixtures("large_checkout")
@pytest.mark.parametrize("has_prompt", [True, False])
def test_a_snapshot_of_a_large_checkout_has_the_modes_from_before_the_turn(sandbox, has_prompt):
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "true")
    sandbox.run_shell(f"{MAKE_README_PRIVATE}; echo edit >>src/app.js")
    if has_prompt:
        agent.send_prompt(sandbox)
    sandbox.run_wtsync("undo", agent.run_bash_tool(sandbox, "git reset --hard").snapshot_id)
    assert get_mode(sandbox, "README.md") == 0o600


def test_a_mode_that_a_script_widened_is_restored_with_the_lost_work_and_can_be_undone(sandbox):
    sandbox.run_shell(f"{MAKE_README_PRIVATE}; echo edit >>src/app.js")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "git reset -q --hard; echo agent >>README.md")
    state_after_turn = agent.get_full_state(sandbox, sandbox.main)
    assert sandbox.run_json("undo")["restored"] == ["src/app.js", "README.md"]
    assert get_mode(sandbox, "README.md") == 0o600
    assert (sandbox.main / "README.md").read_text() == "hello\nagent\n"
    sandbox.run_wtsync("undo")
    assert agent.get_full_state(sandbox, sandbox.main) == state_after_turn


@pytest.mark.parametrize(
    ("agent_script", "user_script", "expected_mode"),
    [
        ("chmod 711 README.md", "true", 0o711),
        ("chmod 400 README.md", "true", 0o400),
        ("", "chmod 644 README.md", 0o644),
    ],
)
def test_a_mode_that_the_turn_did_not_widen_stays(sandbox, agent_script, user_script, expected_mode):
    sandbox.run_shell("chmod 600 README.md; echo draft >notes")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, f"rm notes; {agent_script}")
    sandbox.run_shell(user_script)
    assert sandbox.run_json("undo")["restored"] == ["notes"]
    assert get_mode(sandbox, "README.md") == expected_mode


@pytest.mark.usefixtures("large_checkout")
def test_restoring_the_end_of_a_turn_makes_no_private_file_readable(sandbox):
    sandbox.run_shell("mkdir -m 700 keys; echo secret >keys/key; chmod 600 keys/key")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "git add keys; git commit -qm keys; chmod 600 README.md; echo draft >notes")
    sandbox.run_shell("rm -r notes keys")
    sandbox.run_wtsync("undo", find_turn_end_id(sandbox))
    assert [get_mode(sandbox, name) for name in ("keys", "keys/key", "README.md")] == [0o700, 0o600, 0o600]


def test_files_stay_private_if_the_hooks_have_another_umask(sandbox):
    sandbox.run_shell("chmod 600 src/app.js; chmod 700 src")
    sandbox.run_session_hook("UserPromptSubmit", command=f"umask 077; bash {PROJECT_ROOT}/bin/session-hook.sh")
    wait_until(lambda: " /" in agent.get_turn_file(sandbox).read_text())
    agent.run_script(sandbox, "rm -r src README.md")
    sandbox.run_shell("umask 022; wtsync undo --turn")
    assert [get_mode(sandbox, name) for name in ("src", "src/app.js", "README.md")] == [0o700, 0o600, 0o644]


@pytest.mark.parametrize(("old_mode", "new_mode"), [(0o700, 0o755), (0o755, 0o700)])
@pytest.mark.parametrize("directory", ["src", "notes"])
def test_undo_turn_restores_the_mode_of_a_directory_and_can_be_undone(sandbox, directory, old_mode, new_mode):
    write_file(sandbox.main / "notes/draft")
    (sandbox.main / directory).chmod(old_mode)
    agent.run_script_turn(sandbox, f"chmod {new_mode:o} {directory}")
    sandbox.run_wtsync("undo", "--turn")
    assert get_mode(sandbox, directory) == old_mode
    sandbox.run_wtsync("undo")
    assert get_mode(sandbox, directory) == new_mode


@pytest.mark.parametrize("script", ["chmod -x src/app.js", "rm src/app.js"])
def test_undo_turn_restores_an_execute_bit_that_git_ignores(sandbox, script):
    sandbox.run_shell("git config core.fileMode false; chmod 755 src/app.js")
    agent.run_script_turn(sandbox, script)
    sandbox.run_wtsync("undo", "--turn")
    assert get_mode(sandbox, "src/app.js") == 0o755


def test_a_file_that_the_user_made_private_after_the_turn_stays_private(sandbox):
    write_file(sandbox.main / ".env", "secret\n").chmod(0o644)
    agent.run_script_turn(sandbox, "echo overwritten >.env")
    sandbox.run_shell("sleep 0.05; chmod 600 .env")
    assert sandbox.run_json("undo")["restored"] == [".env"]
    assert get_mode(sandbox, ".env") == 0o600


def test_an_ignored_file_and_a_directory_that_a_script_recreated_become_private_again(sandbox):
    sandbox.run_shell("echo secret >.env; chmod 600 .env; chmod 700 src; echo draft >notes")
    agent.run_script_turn(sandbox, "cat .env >new; mv new .env; rm -r notes src; git checkout -q .")
    sandbox.run_wtsync("undo")
    assert [get_mode(sandbox, name) for name in (".env", "src")] == [0o600, 0o700]


def test_private_parent_of_a_skipped_file_stays_private(sandbox):
    setup = "echo '*.sql' >>.git/info/exclude; mkdir -m 700 backup; truncate -s 25M backup/dump.sql"
    sandbox.run_shell(setup)
    agent.run_script_turn(sandbox, "echo x >backup/README; git add backup/README")
    sandbox.run_wtsync("undo", "--turn")
    assert get_mode(sandbox, "backup") == 0o700


def test_restored_file_does_not_get_a_directory_mode(sandbox):
    script = "rm creds; mkdir -m 700 creds; echo x >creds/key; git add creds"
    sandbox.run_shell("echo secret >creds; chmod 600 creds")
    agent.run_script_turn(sandbox, script)
    sandbox.run_wtsync("undo", "--turn")
    assert get_mode(sandbox, "creds") == 0o600


def test_blocking_directory_does_not_get_a_file_mode(sandbox):
    sandbox.run_shell("chmod 600 README.md")
    agent.run_script_turn(sandbox, "rm README.md; mkdir README.md; truncate -s 60M README.md/data")
    sandbox.run_wtsync("undo", "--turn", expect=1)
    assert get_mode(sandbox, "README.md") == 0o755


def test_a_checkpoint_without_a_umask_keeps_an_execute_bit_that_git_ignores(sandbox):
    sandbox.run_shell("git config core.fileMode false; chmod 755 src/app.js; echo draft >notes")
    agent.run_script_turn(sandbox, "rm notes")
    for path in sandbox.home.glob(".wtsync/saves/*/*/files.json"):
        manifest = json.loads(path.read_text())
        del manifest["umask"], manifest["gitlinks"], manifest["tracked_modes"]["src/app.js"]
        path.write_text(json.dumps(manifest))
    assert sandbox.run_json("undo", "--turn")["restored"] == ["notes"]
