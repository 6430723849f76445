"""`undo --turn` beside skipped, inaccessible and sparse paths."""

import json

import pytest

from support import agent
from support.sandbox import read_files

CREATE_CONFLICT = """
git switch -qc topic; echo topic >README.md; git commit -qam topic
git switch -q main; echo main >README.md; git commit -qam main
"""


def test_undo_turn_keeps_a_skipped_directory_that_the_turn_renamed(sandbox):
    sandbox.run_shell("mkdir dist; cd dist; seq 1200 | xargs touch")
    agent.run_script_turn(sandbox, "mv dist dist.bak")
    sandbox.run_wtsync("undo", "--turn")
    assert list(sandbox.main.glob("dist*/1"))


def test_undo_turn_does_not_change_a_rebuildable_directory_that_the_turn_staged(sandbox):
    sandbox.run_shell("mkdir -p node_modules/dep; echo patched >node_modules/dep/index.js")
    agent.run_script_turn(sandbox, "git add -f node_modules")
    sandbox.run_wtsync("undo", "--turn")
    assert (sandbox.main / "node_modules/dep/index.js").exists()
    assert sandbox.run_git("status", "--porcelain") == ""


def test_directories_do_not_count_against_the_limit_for_ignored_files(sandbox):
    sandbox.run_shell("for index in $(seq 510); do mkdir -p dist/$index; echo $index >dist/$index/file; done")
    agent.run_script_turn(sandbox, "rm -r dist")
    sandbox.run_wtsync("undo", "--turn")
    assert (sandbox.main / "dist/1/file").exists()


def test_undo_turn_replaces_an_empty_directory_with_the_stored_file(sandbox):
    sandbox.run_shell("echo draft >notes")
    agent.run_script_turn(sandbox, "rm notes; mkdir notes")
    sandbox.run_wtsync("undo", "--turn")
    assert (sandbox.main / "notes").read_text() == "draft\n"


def test_undo_turn_writes_no_file_outside_the_sparse_checkout(sandbox):
    sandbox.commit_files({"other/file": "1\n"})
    sandbox.run_git("sparse-checkout", "set", "src")
    expected_files = read_files(sandbox.main)
    agent.run_script_turn(sandbox, "git reset -q --hard HEAD~")
    sandbox.run_wtsync("undo", "--turn")
    assert read_files(sandbox.main) == expected_files
    assert sandbox.run_git("status", "--porcelain") == ""


def test_an_aborted_rebase_with_merges_can_be_continued(sandbox):
    sandbox.run_shell(
        CREATE_CONFLICT
        + """
        git switch -qc feature topic~; echo feature >feature; git add feature; git commit -qm feature
        git merge -q --no-edit topic
        git rebase --rebase-merges main || true; echo resolved >README.md; git add README.md
    """
    )
    agent.run_script_turn(sandbox, "git rebase --abort")
    sandbox.run_wtsync("undo", "--turn")
    sandbox.run_git("rebase", "--continue", env={"GIT_EDITOR": "true"})
    assert sandbox.run_git("show", "feature:README.md") == "resolved"


@pytest.mark.parametrize(
    ("script", "blocked"),
    [
        ("mkdir out; echo x >out/x; chmod 555 out", ["out/x"]),
        ("chmod 000 README.md", ["README.md"]),
        ("echo edit >src/app.js; chmod -R a-w src", []),
    ],
)
def test_an_inaccessible_path_does_not_prevent_restoring_other_files(sandbox, run_unprivileged, script, blocked):
    sandbox.run_shell("echo draft >notes")
    agent.run_script_turn(sandbox, f"rm notes; {script}")
    result = run_unprivileged("undo", "--turn", "--json", expect=1 if blocked else 0)
    assert json.loads(result.stdout)["blocked"] == blocked
    assert (sandbox.main / "notes").exists()
    assert (sandbox.main / "src/app.js").read_text() == "old\n"


def test_permission_error_blocks_only_its_own_file(sandbox, run_unprivileged):
    setup = "mkdir -m 1777 shared; echo old >shared/file; chmod 666 shared/file; chown -R 65534 shared"
    sandbox.run_shell(f"{setup}; for n in $(seq 30); do echo x >note$n; done")
    agent.run_script_turn(sandbox, "echo new >shared/file; rm note*")
    run_unprivileged("undo", "--turn", expect=1)
    assert len(list(sandbox.main.glob("note*"))) == 30


def test_existing_file_outside_the_sparse_patterns_is_restored(sandbox):
    sandbox.commit_files({"docs/page": "old\n"})
    setup = "git sparse-checkout set src; git checkout --ignore-skip-worktree-bits HEAD -- docs/page"
    # `git status` clears the skip-worktree bit of a file that exists.
    sandbox.run_shell(f"{setup}; git status")
    agent.run_script_turn(sandbox, "rm docs/page")
    sandbox.run_wtsync("undo", "--turn")
    assert (sandbox.main / "docs/page").exists()


def test_a_file_that_was_removed_only_from_the_index_is_removed_again(sandbox):
    sandbox.run_git("rm", "-q", "--cached", "README.md")
    agent.run_script_turn(sandbox, "git reset -q")
    sandbox.run_wtsync("undo", "--turn")
    assert sandbox.run_git("status", "--porcelain") == "D  README.md\n?? README.md"
