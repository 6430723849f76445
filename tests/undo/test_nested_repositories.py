"""Checkpoints of submodules and of clones inside a checkout."""

import pytest

from support import agent
from wtsync.undo import limits

CREATE_LIBRARY = """
git config --global protocol.file.allow always
git init -q ../library; (cd ../library; echo a >a; echo b >b; git add -A; git commit -qm library)
"""
STAGE_SUBMODULE = CREATE_LIBRARY + "git submodule -q add $HOME/library lib\n"
COMMIT_SUBMODULE = STAGE_SUBMODULE + "git commit -qm submodule\n"
CREATE_CLONE = "git init -q lib; (cd lib; echo a >a; echo b >b; git add -A; git commit -qm unpushed)\n"


@pytest.mark.parametrize(
    ("setup", "script"),
    [
        pytest.param(COMMIT_SUBMODULE, "git checkout -q HEAD~", id="commit_without_submodule"),
        pytest.param(STAGE_SUBMODULE, "git reset -q --hard", id="staged_submodule"),
        pytest.param(
            CREATE_CLONE + "git add lib; git commit -qm gitlink",
            "git rm -q --cached lib; git commit -qm untrack",
            id="embedded",
        ),
    ],
)
def test_undo_turn_keeps_a_submodule_whose_gitlink_the_turn_removed(sandbox, setup, script):
    sandbox.run_shell(setup)
    agent.run_script_turn(sandbox, script)
    sandbox.run_wtsync("undo", "--turn")
    assert (sandbox.main / "lib/b").exists() and (sandbox.main / "lib/.git").exists()


def test_undo_turn_does_not_corrupt_a_nested_clone_with_a_skipped_pack(sandbox):
    sandbox.run_shell(CREATE_CLONE)
    clone = sandbox.main / "lib"
    commands = "git config core.compression 0; truncate -s 51M data; git add data; git commit -qm data; git gc -q"
    sandbox.run_shell(commands, cwd=clone)
    agent.run_script_turn(sandbox, "cd lib; echo edit >a; git commit -qam edit; git gc -q")
    sandbox.run_wtsync("undo", "--turn")
    assert sandbox.run_git("log", "--format=%s", cwd=clone) == "edit\ndata\nunpushed"


@pytest.mark.parametrize(
    ("setup", "script"),
    [
        pytest.param(
            COMMIT_SUBMODULE + "git -C lib commit -qm new --allow-empty; git add lib", "git reset -q", id="update"
        ),
        pytest.param(COMMIT_SUBMODULE, "git rm -qf lib", id="removal"),
        pytest.param(CREATE_CLONE, "git add -A", id="nested_clone"),
    ],
)
def test_undo_turn_restores_the_gitlinks_in_the_superprojects_index(sandbox, setup, script):
    sandbox.run_shell(setup)
    expected_index = sandbox.run_git("ls-files", "-s")
    agent.run_script_turn(sandbox, script)
    index_after_turn = sandbox.run_git("ls-files", "-s")
    assert "deleting" not in sandbox.run_wtsync("undo", "--turn").stderr
    assert sandbox.run_git("ls-files", "-s") == expected_index != index_after_turn
    sandbox.run_wtsync("undo")
    assert sandbox.run_git("ls-files", "-s") == index_after_turn


@pytest.mark.parametrize("script", ["rm -rf lib", "git submodule deinit -f lib"])
@pytest.mark.parametrize("undo_arguments", [[], ["--turn"]])
def test_work_in_a_deleted_submodule_is_restored_where_git_sees_it(sandbox, script, undo_arguments):
    sandbox.run_shell(COMMIT_SUBMODULE + "echo draft >lib/a")
    agent.run_script_turn(sandbox, script)
    sandbox.run_wtsync("undo", *undo_arguments)
    sandbox.run_git("submodule", "update", "--init")
    assert sandbox.run_git("status", "--porcelain", cwd=sandbox.main / "lib") == " M a\n D b"
    sandbox.run_wtsync("undo")
    assert not (sandbox.main / "lib/a").exists()


def test_a_submodule_is_not_linked_to_a_repository_that_is_gone(sandbox):
    sandbox.run_shell(COMMIT_SUBMODULE + "echo draft >lib/a")
    agent.run_script_turn(sandbox, "rm -rf lib .git/modules")
    assert "cannot restore lib/.git" in sandbox.run_wtsync("undo", "--turn", expect=1).stderr
    assert (sandbox.main / "lib/a").read_text() == "draft\n"
    sandbox.run_git("status")


def test_ignored_output_in_a_nested_clone_does_not_exclude_its_source(sandbox):
    sandbox.run_shell(CREATE_CLONE + "cd lib; echo dist >.gitignore; echo draft >a; mkdir dist")
    sandbox.run_shell(f"cd lib/dist; seq 0 {limits.MAX_FILES} | xargs touch")
    agent.run_script_turn(sandbox, "rm lib/a")
    sandbox.run_wtsync("undo", "--turn")
    assert (sandbox.main / "lib/a").exists()


def test_an_ignored_file_in_an_embedded_repository_is_restored(sandbox):
    sandbox.run_shell(CREATE_CLONE + "git add lib; git commit -qm gitlink")
    sandbox.run_shell("echo .env >>lib/.git/info/exclude; echo key >lib/.env")
    agent.run_script_turn(sandbox, "rm lib/.env")
    sandbox.run_wtsync("undo", "--turn")
    assert (sandbox.main / "lib/.env").exists()


@pytest.mark.parametrize("arguments", [[], ["--turn"]])
def test_deleted_clone_keeps_the_git_file_of_its_submodule(sandbox, arguments):
    setup = CREATE_LIBRARY + "git init -q clone; cd clone; git submodule -q add $HOME/library sub; git commit -qm sub"
    sandbox.run_shell(setup)
    agent.run_script_turn(sandbox, "rm -rf clone")
    sandbox.run_wtsync("undo", *arguments)
    assert (sandbox.main / "clone/sub/.git").is_file()


def test_tracked_directory_that_became_a_gitlink_is_restored(sandbox):
    script = """
    git rm -qr --cached src; (cd src; git init -q; echo new >app.js; git add -A; git commit -qm split)
    git add src; git commit -qm gitlink
    """
    agent.run_script_turn(sandbox, script)
    sandbox.run_wtsync("undo", "--turn")
    assert ((sandbox.main / "src/app.js").read_text(), sandbox.run_git("status", "--porcelain")) == ("old\n", "")


@pytest.mark.parametrize(
    "commit_command", ["git commit -qm vendor", "echo staged >lib/a; git add lib; echo edit >lib/a"]
)
def test_redo_restores_the_index_entries_that_a_gitlink_replaced(sandbox, commit_command):
    sandbox.run_shell(COMMIT_SUBMODULE)
    agent.run_script_turn(sandbox, f"git rm -q --cached lib; rm lib/.git; git add lib; {commit_command}")
    expected_index = sandbox.run_git("ls-files", "-s")
    sandbox.run_wtsync("undo", "--turn")
    sandbox.run_wtsync("undo")
    assert sandbox.run_git("ls-files", "-s") == expected_index


def test_submodule_that_was_cloned_again_can_be_undone_and_redone(sandbox):
    sandbox.run_shell(COMMIT_SUBMODULE + "echo draft >lib/a")
    agent.run_script_turn(sandbox, "rm -rf lib; git clone -q ../library lib")
    sandbox.run_wtsync("undo", "--turn")
    sandbox.run_wtsync("undo")
    assert (sandbox.main / "lib/a").read_text() == "a\n"
