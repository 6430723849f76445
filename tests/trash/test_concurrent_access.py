"""Writes during and after a removal are preserved, and a permission error affects only one worktree or entry."""

import os
import shutil

import pytest

from support.sandbox import NOBODY_UID, change_owner_to_nobody, write_file
from support.trash import list_entry_directories, open_shell, set_entry_age


@pytest.fixture(params=["same file system", "other file system"])
def checkout(request, sandbox, git_worktree):
    """A worktree on the same file system as the trash, or on another."""
    if request.param == "other file system":
        sandbox.env["WTSYNC_HOME"] = str(request.getfixturevalue("other_filesystem"))
    return git_worktree


@pytest.mark.parametrize("restores_while_running", [True, False])
def test_writes_by_a_process_inside_a_removed_worktree_are_restored(sandbox, checkout, restores_while_running):
    with open_shell(sandbox, checkout) as run_line:
        sandbox.run_wtsync("remove", "feat")
        sandbox.run_maintenance()
        run_line("echo more >>README.md; mkdir late; echo new >late/file; rm src/app.js")
        if restores_while_running:
            sandbox.run_wtsync("restore", "feat")
        run_line("echo last >>README.md")
    sandbox.run_maintenance()
    sandbox.run_wtsync("restore", "feat")
    assert (checkout / "README.md").read_text() == "hello\nmore\nlast\n"
    assert sandbox.run_git("status", "--porcelain", cwd=checkout) == " M README.md\n D src/app.js\n?? late/"
    assert list(checkout.parent.iterdir()) == [checkout]


@pytest.mark.version_dependent
def test_writes_to_a_file_opened_before_removal_are_restored(sandbox, checkout):
    with open_shell(sandbox, sandbox.home) as run_line:
        run_line(f"exec 3>>{checkout}/README.md")
        sandbox.run_wtsync("remove", "feat")
        sandbox.run_maintenance()
        run_line("echo more >&3")
    sandbox.run_wtsync("restore", "feat")
    assert (checkout / "README.md").read_text() == "hello\nmore\n"


def test_restore_overwrites_neither_a_file_in_the_entry_nor_the_destination(sandbox, worktree):
    sandbox.run_wtsync("remove", "a")
    sandbox.run_maintenance()
    (entry,) = list_entry_directories(sandbox)
    write_file(entry / "files/README.md", "written by a container\n")
    write_file(worktree / "README.md", "saved by an editor\n")
    assert "already exists" in sandbox.run_wtsync("restore", "a", expect=1).stderr
    moved = worktree.rename(sandbox.home / "moved")
    sandbox.run_wtsync("restore", "a")
    assert (worktree / "README.md").read_text() == "written by a container\n" and (moved / "README.md").exists()


def test_commit_during_removal_rolls_the_removal_back(sandbox, worktree):
    git = shutil.which("git")
    commit_script = f'case "$*" in *walk-reflogs*HEAD*) {git} -C {worktree} commit -q --allow-empty -m late ;; esac'
    write_file(sandbox.root / "shim/git", f'#!/bin/sh\n{commit_script}\nexec {git} "$@"\n').chmod(0o755)
    sandbox.run_git("switch", "-q", "--detach", cwd=worktree)
    refusal = sandbox.run_wtsync("remove", "a", env={"PATH": f"{sandbox.root}/shim:{sandbox.env['PATH']}"}, expect=1)
    assert "while it was being removed" in refusal.stderr
    assert sandbox.run_git("log", "-1", "--format=%s", cwd=worktree) == "late" and sandbox.run_json("restore") == []


def test_prune_keeps_a_worktree_that_a_process_uses(sandbox, worktree):
    with open_shell(sandbox, worktree / "src"):
        (result,) = sandbox.run_json("prune", "--min-age", "0")
        assert "is in use by bash (pid " in result["reason"]
    assert sandbox.run_json("prune", "--min-age", "0")[0]["removed"]


def test_entry_in_use_does_not_expire(sandbox, worktree):
    with open_shell(sandbox, worktree):
        sandbox.run_wtsync("remove", "a")
        set_entry_age(*list_entry_directories(sandbox), days=20)
        sandbox.run_maintenance()
        sandbox.run_wtsync("restore", "a")


def test_remove_hook_is_refused_while_a_file_is_open(sandbox):
    sandbox.write_settings(createHook="mkdir ~/box; echo ~/box", removeHook='rm -r "$WTSYNC_WORKTREE_PATH"')
    with open_shell(sandbox, sandbox.create_worktree("a")) as run_line:
        run_line("exec 3>log")
        assert "open in bash" in sandbox.run_wtsync("remove", "a", "--discard-changes", expect=1).stderr


def test_files_owned_by_another_user_do_not_block_restore(sandbox, checkout, run_unprivileged):
    for name in ("node_modules/.cache/x", "dist/cache/x", "untracked"):
        write_file(checkout / name)
    for directory in ("node_modules/.cache", "dist", "src"):
        change_owner_to_nobody(checkout / directory)
    for _ in range(2):
        run_unprivileged("remove", "feat", "--discard-changes")
        run_unprivileged("hook", "maintenance", sandbox.main)
        run_unprivileged("restore", "feat")
        assert all((checkout / name).exists() for name in ("untracked", "dist/cache/x", "src/app.js", "README.md"))


def test_immovable_worktree_does_not_block_other_removals(sandbox, worktree, run_unprivileged):
    other = sandbox.create_worktree("b")
    os.chown(worktree, NOBODY_UID, -1)
    assert "Permission denied" in run_unprivileged("remove", "a", "b", expect=1).stderr
    assert sandbox.list_worktrees() == [str(sandbox.main), str(worktree)] and not other.exists()
    sandbox.create_worktree("c")
    assert "removed  c" in run_unprivileged("prune", "--min-age", "0", expect=1).stdout
    assert [entry["name"] for entry in sandbox.run_json("restore")] == ["c", "b"]


def test_undeletable_entry_does_not_block_the_expiry_of_others(sandbox, run_unprivileged):
    for name in "abc":
        write_file(sandbox.create_worktree(name) / ".env")
    change_owner_to_nobody(write_file(sandbox.create_worktree("b") / "dist/cache").parent)
    run_unprivileged("remove", "a", "b", "c")
    for directory in list_entry_directories(sandbox):
        set_entry_age(directory, days=15)
    run_unprivileged("hook", "maintenance", sandbox.main)
    assert [file.name for file in sandbox.home.glob(".wtsync/trash/**/*") if file.is_file()] == ["cache"]
    assert run_unprivileged("restore").stderr == "The trash is empty.\n"


@pytest.mark.parametrize("directory", ["dist/pgdata", "pgdata"])
def test_unreadable_directory_is_not_treated_as_empty(sandbox, worktree, run_unprivileged, directory):
    database = write_file(worktree / directory / "base").parent
    change_owner_to_nobody(database)
    database.chmod(0o700)
    assert "cannot be read" in run_unprivileged("prune", "--min-age", "0").stdout and worktree.exists()
