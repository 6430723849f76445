"""When a checkpoint is taken, what it contains, and what `undo --turn` restores."""

import concurrent.futures
import json
import os
import time

import pytest

from support import agent
from support.sandbox import (
    change_owner_to_nobody,
    make_bash_call,
    make_write_call,
    read_files,
    wait_until,
    write_executable,
    write_file,
)
from wtsync.undo import limits

DESTRUCTIVE_SCRIPTS = [
    "git reset -q --hard; git clean -qfdx",
    "rm -rf ./* .env",
    "for file in README.md .env loose.txt src/*.js; do echo formatted >$file; done",
    "git reset -q; git stash -qu; git stash clear",
    "git add -A; git commit -qm all; echo more >new.txt",
    "git reset -q --hard HEAD~",
    "git switch -qfc other HEAD~; echo x >x; git add -A; git commit -qm x",
    "git commit -qam first; git switch -q --detach HEAD~2",
    "git rm -rq --cached .; : >.gitignore",
    "chmod 777 README.md src/clean.js .env notes",
    "rm -r src notes; echo file >src; ln -s /nowhere notes; rm README.md; mkdir README.md; echo x >README.md/x",
    "git checkout -qf HEAD~; echo 1 >gone; git add gone; git commit -qm gone; git rebase -q main",
]


def list_kinds(sandbox, cwd=None):
    return [entry["kind"] for entry in sandbox.run_json("undo", "--list", cwd=cwd)]


@pytest.mark.parametrize("script", DESTRUCTIVE_SCRIPTS)
@pytest.mark.version_dependent
def test_undo_turn_restores_the_exact_state_and_can_be_undone(sandbox, script):
    agent.make_changes(sandbox, sandbox.main)
    (sandbox.main / "src/clean.js").chmod(0o600)
    state_at_prompt = agent.get_full_state(sandbox, sandbox.main)
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, script)
    state_after_turn = agent.get_full_state(sandbox, sandbox.main), sandbox.run_git("branch", "-v")
    assert state_after_turn[0] != state_at_prompt
    sandbox.run_git("prune")

    sandbox.run_wtsync("undo", "--turn")
    assert agent.get_full_state(sandbox, sandbox.main) == state_at_prompt
    assert (sandbox.main / "notes").stat().st_mode & 0o777 == 0o700
    sandbox.run_wtsync("undo")
    assert (agent.get_full_state(sandbox, sandbox.main), sandbox.run_git("branch", "-v")) == state_after_turn


def test_undo_turn_works_in_a_repository_without_commits(sandbox):
    sandbox.main = sandbox.home / "empty"
    write_file(sandbox.main / "notes", "draft\n")
    sandbox.run_git("init", "-q")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "echo changed >notes; git add -A; git commit -qm first")
    sandbox.run_wtsync("undo", "--turn")
    assert sandbox.run_git("status", "--porcelain") == "?? notes"
    assert (sandbox.main / "notes").read_text() == "draft\n"


def test_undo_turn_does_not_drop_a_commit_that_the_user_made_after_the_turn(sandbox):
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "echo 1 >one; git add -A; git commit -qm agent")
    commit = sandbox.commit_files({"two": "2\n"})
    assert "git reset --soft" in sandbox.run_wtsync("undo", "--turn").stderr
    assert sandbox.run_git("rev-parse", "HEAD") == commit


def test_a_checkpoint_changes_nothing_in_the_repository(sandbox):
    sandbox.run_wtsync("list")
    agent.make_changes(sandbox, sandbox.main)
    expected_contents = read_files(sandbox.main), read_files(sandbox.main / ".git")
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "true")
    assert (read_files(sandbox.main), read_files(sandbox.main / ".git")) == expected_contents
    assert b"dep\n" not in agent.read_stored_contents(sandbox)


@pytest.mark.quick
def test_an_unchanged_checkout_stores_nothing_new(sandbox):
    agent.make_changes(sandbox, sandbox.main)
    stored_paths = []
    for _ in range(3):
        with agent.run_turn(sandbox):
            agent.make_checkpoint_due(sandbox)
            agent.run_bash_tool(sandbox, "true")
        stored_paths.append(set(sandbox.home.glob(".wtsync/saves/*/**/*")))
    assert stored_paths[0] == stored_paths[2]
    assert list_kinds(sandbox) == ["prompt"]


def test_a_checkpoint_is_taken_before_a_tool_once_a_minute_has_passed(sandbox):
    with agent.run_turn(sandbox):
        agent.run_write_tool(sandbox, sandbox.main / "feature.js", "ten minutes of work\n")
        agent.run_bash_tool(sandbox, "true")
        assert len(agent.list_snapshots(sandbox)) == 1
        agent.make_checkpoint_due(sandbox)
        agent.run_script(sandbox, "git clean -qfd")
    assert list_kinds(sandbox) == ["interval", "prompt"]
    sandbox.run_wtsync("undo")
    assert (sandbox.main / "feature.js").read_text() == "ten minutes of work\n"


def test_the_prompt_does_not_wait_for_the_checkpoint_but_the_first_tool_does(sandbox):
    notes = write_file(sandbox.main / "notes", "draft\n")
    blocked, released = sandbox.tmp / "blocked", sandbox.tmp / "released"
    wait_loop = f'touch "{blocked}"; until [ -e "{released}" ]; do sleep 0.02; done'
    slow_git = write_executable(sandbox.root / "slow/git", f'{wait_loop}; PATH=${{PATH#*:}} exec git "$@"')
    sandbox.run_session_hook("UserPromptSubmit", env={"PATH": f"{slow_git.parent}:{sandbox.env['PATH']}"})
    wait_until(blocked.exists)
    with concurrent.futures.ThreadPoolExecutor() as executor:
        tool = executor.submit(agent.run_script, sandbox, "rm notes")
        try:
            with pytest.raises(concurrent.futures.TimeoutError):
                tool.result(timeout=1)
            assert notes.exists()
        finally:
            released.touch()
    assert not notes.exists()
    sandbox.run_wtsync("undo", "--turn")
    assert notes.read_text() == "draft\n"


def test_a_tool_that_races_the_checkpoint_never_runs_before_it(sandbox):
    for turn_number in range(4):
        notes = write_file(sandbox.main / "notes", f"version {turn_number}\n")
        sandbox.run_session_hook("UserPromptSubmit")
        assert sandbox.run_tool_hook(make_write_call(notes)).returncode == 0
        notes.unlink()
        sandbox.run_wtsync("undo", "--turn")
        assert notes.read_text() == f"version {turn_number}\n"


def test_a_session_without_a_prompt_hook_gets_a_checkpoint_at_its_first_tool(sandbox):
    notes = write_file(sandbox.main / "notes")
    sandbox.run_session_hook("SessionStart")
    agent.run_script(sandbox, "rm notes")
    sandbox.run_wtsync("undo")
    assert notes.exists()


@pytest.mark.parametrize("route", ["marker", "cd", "file tool"])
def test_a_worktree_that_is_not_the_sessions_directory_gets_checkpoints(sandbox, git_worktree, route):
    notes = write_file(git_worktree / "notes", "draft\n")
    with agent.run_turn(sandbox):
        if route == "file tool":
            agent.run_write_tool(sandbox, notes, "replaced\n")
        else:
            if route == "marker":
                sandbox.start_marker(git_worktree)
            script = write_file(sandbox.tmp / "wipe.sh", "git clean -qf")
            agent.run_bash_tool(sandbox, f"cd '{git_worktree}' && bash {script}")
    assert not notes.exists() or notes.read_text() == "replaced\n"
    sandbox.run_wtsync("undo", cwd=git_worktree)
    assert notes.read_text() == "draft\n"


def test_a_visit_from_another_session_does_not_start_a_new_turn(sandbox, git_worktree):
    with agent.run_turn(sandbox, git_worktree):
        agent.run_write_tool(sandbox, git_worktree / "feature.js", "x\n", cwd=git_worktree)
        agent.send_prompt(sandbox, session="visitor")
        agent.run_bash_tool(sandbox, f"cd {git_worktree} && ls", session="visitor")
    assert sandbox.run_json("undo", "--turn", cwd=git_worktree)["restored"] == ["feature.js"]


def test_large_files_are_skipped_without_a_prompt_and_are_listed_and_not_changed(sandbox):
    small_files = [write_file(sandbox.main / name, "small\n") for name in ("data/notes.md", "dist/config", ".env")]
    os.truncate(write_file(sandbox.main / "data/dump.sql"), limits.MAX_CHECKPOINT_FILE_BYTES + 1)
    os.truncate(write_file(sandbox.main / "dist/model"), limits.MAX_OPTIONAL_BYTES + 1)
    with agent.run_turn(sandbox):
        result = agent.run_script(sandbox, "rm data/notes.md dist/config .env; truncate -s 60M new.bin")
    assert not result.permission_reason
    assert sandbox.run_json("undo", "--list")[-1]["skipped"] == ["data/dump.sql", "dist/model"]
    assert "skipped as too large or unreadable: data/dump.sql and 1 more" in sandbox.run_wtsync("undo", "--list").stdout
    assert "data/dump.sql, dist/model, new.bin" in sandbox.run_wtsync("undo", "--turn").stderr
    assert all(path.exists() for path in (*small_files, sandbox.main / "dist/model", sandbox.main / "new.bin"))


@pytest.mark.parametrize("output_name", ["dist/{}", "src/{}.o"])
def test_ignored_build_output_does_not_displace_a_small_directory(sandbox, output_name):
    sandbox.commit_files({".gitignore": "dist/\n*.o\n.secrets/\n"})
    for number in range(limits.MAX_OPTIONAL_FILES - 1):
        write_file(sandbox.main / output_name.format(number), "")
    keys = [write_file(sandbox.main / f".secrets/{name}", "key\n") for name in "abc"]
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "rm -r .secrets")
    sandbox.run_wtsync("undo")
    assert all(key.exists() for key in keys)


def test_ignored_output_in_a_new_directory_does_not_count_as_its_source(sandbox):
    source = write_file(sandbox.main / "package/index.js")
    sandbox.run_shell(f"mkdir package/dist; cd package/dist; seq {limits.MAX_FILES} | xargs touch")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "rm package/index.js")
    assert sandbox.run_json("undo")["skipped"] == ["package/dist"]
    assert source.exists()


@pytest.mark.parametrize("directory", ["service", "dist"])
def test_only_the_unreadable_part_of_a_directory_is_skipped(sandbox, run_unprivileged, directory):
    config = write_file(sandbox.main / directory / "config")
    database = write_file(sandbox.main / directory / "pgdata/base")
    change_owner_to_nobody(database.parent)
    database.parent.chmod(0o700)
    turn_file = write_file(agent.get_turn_file(sandbox), "token\n")
    run_unprivileged("hook", "2", "checkpoint-prompt", turn_file.parent, "token", sandbox.main)
    config.unlink()
    assert f"{directory}/pgdata" in run_unprivileged("undo", "--turn").stderr
    assert config.exists() and database.exists()


def test_the_user_is_prompted_before_the_removal_of_an_unreadable_directory(sandbox, run_unprivileged):
    write_file(sandbox.main / "service/config")
    database = write_file(sandbox.main / "service/pgdata/base")
    change_owner_to_nobody(database.parent)
    database.parent.chmod(0o700)
    discard_fields = (sandbox.main / "service", "rm\teverything\t")
    context = (sandbox.main / ".git", sandbox.main, "s1", "")
    response = run_unprivileged("hook", "2", "save-before-effects", *context, *discard_fields).stdout
    assert response.startswith("ask ") and "service/pgdata is unreadable" in response


@pytest.mark.parametrize("undo_arguments", [[], ["--turn"]])
def test_uncommitted_work_in_a_submodule_is_restored(sandbox, undo_arguments):
    agent.add_submodule(sandbox)
    edited, untracked = write_file(sandbox.main / "lib/README.md", "mine\n"), write_file(sandbox.main / "lib/notes")
    with agent.run_turn(sandbox, sandbox.main / "lib"):
        agent.run_script(sandbox, "git reset -q --hard; git clean -qf; echo agent >src/app.js", sandbox.main / "lib")
    sandbox.run_wtsync("undo", *undo_arguments)
    assert edited.read_text() == "mine\n"
    assert untracked.exists()
    assert (sandbox.main / "lib/src/app.js").exists()
    assert sandbox.run_git("status", "--porcelain") == " M lib"


def test_a_worktree_that_a_script_deleted_is_restored_from_the_main_checkout(sandbox, worktree):
    agent.make_changes(sandbox, worktree)
    expected_state = agent.get_full_state(sandbox, worktree)
    with agent.run_turn(sandbox, worktree):
        sandbox.run_git("worktree", "remove", "--force", worktree)
    (entry,) = sandbox.run_json("undo", "--list")
    sandbox.run_wtsync("undo", entry["id"])
    assert agent.get_full_state(sandbox, worktree) == expected_state


def test_checkpoints_of_a_removed_worktree_apply_neither_to_its_successor_nor_to_the_main_checkout(sandbox, worktree):
    write_file(worktree / "notes")
    with agent.run_turn(sandbox, worktree):
        agent.run_script(sandbox, "rm notes", worktree)
    sandbox.run_wtsync("remove", "a")
    assert list_kinds(sandbox) == []
    assert sandbox.create_worktree("a") == worktree
    assert list_kinds(sandbox, worktree) == []
    sandbox.run_wtsync("undo", "--turn", cwd=worktree, expect=1)


def test_a_failed_checkpoint_blocks_nothing_and_is_reported(sandbox):
    write_file(sandbox.main / "notes")
    write_file(sandbox.home / ".wtsync/saves", "not a directory")
    agent.send_prompt(sandbox)
    wait_until((agent.get_turn_file(sandbox).parent / "saves/checkpoint-error").exists)
    assert "A checkpoint failed" in agent.run_bash_tool(sandbox, "touch done").notice
    assert (sandbox.main / "done").exists()
    assert agent.run_bash_tool(sandbox, "true").notice == ""


def test_no_checkpoint_is_taken_outside_a_repository_or_with_the_guard_off(sandbox):
    sandbox.run_session_hook("UserPromptSubmit", env={"WTSYNC_GUARD": "off"})
    assert not agent.get_turn_file(sandbox).exists()
    sandbox.run_session_hook("UserPromptSubmit", sandbox.tmp)
    assert agent.run_bash_tool(sandbox, "true", sandbox.tmp).notice == ""
    agent.end_turn(sandbox, sandbox.tmp)
    assert agent.list_snapshots(sandbox) == []


def test_a_background_tasks_notification_does_not_start_a_new_turn(sandbox):
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "touch first")
    sandbox.run_session_hook("UserPromptSubmit", prompt="<task-notification>done</task-notification>")
    agent.run_bash_tool(sandbox, "touch second")
    assert sandbox.run_json("undo", "--turn")["restored"] == ["first", "second"]


@pytest.mark.parametrize("has_earlier_edit", [True, False])
def test_edits_made_while_a_permission_prompt_is_open_are_restored(sandbox, has_earlier_edit):
    env_file = write_file(sandbox.tmp / "env.sh", "")
    sandbox.run_session_hook("SessionStart", env={"CLAUDE_ENV_FILE": env_file})
    with agent.run_turn(sandbox):
        if has_earlier_edit:
            write_file(sandbox.main / "README.md", "first\n")
        sandbox.run_tool_hook(make_bash_call("git reset --hard"))
        sandbox.run_session_hook("PermissionRequest", tool_name="Bash")
        edited_files = [write_file(sandbox.main / name, "second\n") for name in ("README.md", "src/app.js")]
        sandbox.run_shell(f"source {env_file}; git reset --hard")
        sandbox.run_tool_hook(make_bash_call("git reset --hard"), "PostToolUse")
    sandbox.run_wtsync("undo")
    assert [path.read_text() for path in edited_files] == ["second\n"] * 2


@pytest.mark.parametrize("client", ["codex", "gemini", "copilot"])
def test_a_damaged_installation_never_rejects_a_prompt_or_prolongs_a_turn(sandbox, client):
    sandbox.run_wtsync("install", "--client", client)
    (settings_file,) = (
        path
        for path in sandbox.home.glob(f".{client}/**/*.json")
        if "session-hook" in path.read_text() and path.name != "manifest.json"
    )
    hooks = json.loads(settings_file.read_text())["hooks"]
    next(sandbox.home.rglob("wtsync/session-hook.sh")).unlink()
    for event in {"UserPromptSubmit", "Stop"} if client != "gemini" else {"BeforeAgent", "AfterAgent"}:
        (entry,) = hooks[event]
        command = entry["bash"] if client == "copilot" else entry["hooks"][0]["command"]
        assert sandbox.run_hook(command, sandbox.build_payload(event)).returncode == 1


def test_untracked_source_in_a_tracked_directory_with_a_rebuildable_name_is_restored(sandbox):
    sandbox.commit_files({".gitignore": "", "fixtures/node_modules/old.js": "x\n"})
    source = write_file(sandbox.main / "fixtures/node_modules/new.js")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "git clean -qfd")
    sandbox.run_wtsync("undo")
    assert source.exists()


def test_an_ignored_file_in_an_unmodified_submodule_is_restored(sandbox):
    agent.add_submodule(sandbox)
    env_file = write_file(sandbox.main / "lib/.env")
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "rm lib/.env")
    sandbox.run_wtsync("undo", "--turn")
    assert env_file.exists()


def test_undo_turn_does_not_delete_a_virtualenv_that_it_no_longer_recognises(sandbox):
    existing_files = [write_file(sandbox.main / ".venv" / name) for name in ("pyvenv.cfg", "bin/python")]
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "touch .venv/notes.txt")
    sandbox.run_wtsync("undo", "--turn")
    assert all(path.exists() for path in existing_files)


def test_a_stored_file_is_restored_although_it_or_its_directory_has_outgrown_the_limits(sandbox):
    stored_files = [write_file(sandbox.main / name, "small\n") for name in ("notes", "dist/config")]
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "truncate -s 51M notes; cd dist; rm config; seq 1100 | xargs touch")
    sandbox.run_wtsync("undo", "--turn")
    assert [path.read_text() for path in stored_files] == ["small\n"] * 2


def test_undo_turn_does_not_drop_a_later_commit_on_the_branch_that_the_turn_left(sandbox):
    with agent.run_turn(sandbox):
        agent.run_bash_tool(sandbox, "git switch -qc feature")
    sandbox.run_git("switch", "-q", "main")
    later_date = f"@{int(time.time()) + 5} +0000"
    sandbox.run_git("commit", "-q", "--allow-empty", "-m", "later", env={"GIT_COMMITTER_DATE": later_date})
    commit = sandbox.run_git("rev-parse", "HEAD")
    sandbox.run_git("switch", "-q", "feature")
    sandbox.run_wtsync("undo", "--turn")
    assert sandbox.run_git("rev-parse", "main") == commit


def test_the_directory_of_a_bare_repositorys_worktrees_gets_no_checkpoint(sandbox):
    project = sandbox.home / "project"
    sandbox.run_git("clone", "-q", "--bare", sandbox.main, project / ".bare")
    write_file(project / ".git", "gitdir: ./.bare\n")
    with agent.run_turn(sandbox, project):
        assert agent.run_bash_tool(sandbox, "ls", project).notice == ""
    assert agent.run_bash_tool(sandbox, "ls", project).notice == ""
    assert agent.list_snapshots(sandbox) == []


def test_the_rebuildable_setting_applies_in_a_bare_repositorys_worktree(sandbox):
    sandbox.commit_files({".wtsync/settings.json": json.dumps({"worktree": {"rebuildable": ["dist"]}})})
    sandbox.run_git("clone", "-q", "--bare", sandbox.main, sandbox.home / "project.git")
    checkout = sandbox.add_git_worktree("trunk", sandbox.home / "project.git")
    os.truncate(write_file(checkout / "dist/bundle"), limits.MAX_BYTES + 1)
    assert not agent.run_bash_tool(sandbox, "rm -r dist", checkout).permission_reason
    assert not (checkout / "dist").exists()
