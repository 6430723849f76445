"""Expiry, eviction and purging of snapshots."""

import json
import os
import shutil
import time

import pytest

from support import agent
from support.sandbox import write_file
from wtsync.undo import limits, retention


def set_store_age(sandbox, seconds):
    timestamp = time.time() - seconds
    for path in agent.list_snapshots(sandbox):
        write_file(path, json.dumps(json.loads(path.read_text()) | {"made": timestamp}))
    for path in sandbox.home.glob(".wtsync/saves/**/*"):
        os.utime(path, (timestamp, timestamp))


def collect_garbage(sandbox):
    (sandbox.home / ".wtsync/saves/.tidied").unlink(missing_ok=True)
    return sandbox.run_json("undo", "--list")


def remove_file(sandbox, name, content):
    write_file(sandbox.main / name, content)
    return agent.run_bash_tool(sandbox, f"rm -r {name.partition('/')[0]}").snapshot_id


def test_snapshots_expire_although_no_command_is_run(sandbox):
    remove_file(sandbox, "old", "old")
    set_store_age(sandbox, 15 * 86400)
    remove_file(sandbox, "new", "new")
    assert agent.read_stored_contents(sandbox) == [b"new"]
    assert len(agent.list_snapshots(sandbox)) == 1


def test_content_lasts_as_long_as_the_newest_checkpoint_that_has_it(sandbox):
    notes = write_file(sandbox.main / "notes", "draft\n")
    agent.send_prompt(sandbox)
    set_store_age(sandbox, 13 * 86400)
    with agent.run_turn(sandbox):
        agent.run_script(sandbox, "rm notes")
    collect_garbage(sandbox)
    sandbox.run_wtsync("undo")
    assert notes.read_text() == "draft\n"


def test_large_ignored_output_is_evicted_first_and_small_source_files_last(sandbox):
    snapshot_ids = [
        remove_file(sandbox, "notes", "source"),
        remove_file(sandbox, "data.csv", "1" * (limits.LARGE_BYTES + 1)),
        remove_file(sandbox, "dist/bundle", "2" * (limits.LARGE_BYTES + 1)),
    ]
    large_contents = [path for path in sandbox.home.glob(".wtsync/saves/*/*/*") if path.stat().st_size > 100_000]
    for path in large_contents:
        os.truncate(path, retention.MAX_STORE_BYTES * 2 // 3)
    collect_garbage(sandbox)
    assert sandbox.run_json("undo", snapshot_ids[2], expect=1)["evicted"] == ["dist/bundle"]
    (remaining,) = (path for path in large_contents if path.exists())

    os.truncate(remaining, retention.MAX_STORE_BYTES + 1)
    collect_garbage(sandbox)
    assert "evicted" in sandbox.run_wtsync("undo", snapshot_ids[1], expect=1).stderr
    assert sandbox.run_json("undo", snapshot_ids[0])["restored"] == ["notes"]


def test_listing_and_expiry_read_no_manifest_but_the_latest(sandbox):
    for number in range(3):
        with agent.run_turn(sandbox):
            remove_file(sandbox, "junk", "x")
            agent.run_write_tool(sandbox, sandbox.main / "notes", f"version {number}\n")
    expected_list = sandbox.run_json("undo", "--list")
    _, *older = sorted(sandbox.home.glob(".wtsync/saves/*/*/files.json"), key=os.path.getmtime, reverse=True)
    for path in older:
        write_file(path, "invalid")
    expected_contents = agent.read_stored_contents(sandbox)
    assert collect_garbage(sandbox) == expected_list
    assert agent.read_stored_contents(sandbox) == expected_contents


def test_purge_deletes_snapshots_and_checkpoints(sandbox):
    with agent.run_turn(sandbox):
        remove_file(sandbox, "notes", "x")
    sandbox.main = sandbox.main.rename(sandbox.home / "renamed")
    sandbox.run_wtsync("purge", "--all")
    assert agent.list_snapshots(sandbox) == agent.read_stored_contents(sandbox) == []


@pytest.mark.parametrize("other_clone", ["copy", "clone", "clone at the same path"])
@pytest.mark.parametrize("is_renamed", [True, False])
def test_purge_leaves_the_data_of_another_clone(sandbox, other_clone, is_renamed):
    sandbox.add_origin()
    remove_file(sandbox, "notes", "original's")
    write_file(sandbox.create_worktree("a") / "draft")
    sandbox.run_wtsync("remove", "a", "--discard-changes")
    sandbox.wait_for_maintenance()
    original = sandbox.main
    other = sandbox.home / "other"
    if other_clone == "copy":
        shutil.copytree(original, other, symlinks=True)
    if is_renamed:
        original = original.rename(sandbox.home / "renamed")
    if other_clone != "copy":
        other = sandbox.main if other_clone != "clone" and is_renamed else other
        sandbox.run_git("clone", "-q", sandbox.home / "origin.git", other, cwd=sandbox.home)

    sandbox.main = other
    remove_file(sandbox, "notes", "other's")
    sandbox.run_wtsync("purge", "--all")
    assert agent.read_stored_contents(sandbox) == [b"original's"]

    sandbox.main = original
    sandbox.run_wtsync("undo")
    assert (original / "notes").read_text() == "original's"
    assert sandbox.run_json("restore", "a")["path"]


@pytest.mark.parametrize("command", ["rm -rf package", "git clean -fdx"])
def test_ignored_output_in_an_untracked_directory_is_stored_as_output(sandbox, command):
    write_file(sandbox.main / "package/index.js", "source\n")
    write_file(sandbox.main / "package/.env", "secret\n")
    for index in range(2):
        write_file(sandbox.main / f"package/dist/chunk{index}.js", str(index) * limits.LARGE_BYTES)
    agent.run_bash_tool(sandbox, command)
    assert agent.read_stored_contents(sandbox) == [b"secret\n", b"source\n"]
    assert len(sandbox.run_json("undo")["restored"]) == 4
