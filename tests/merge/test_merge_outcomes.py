"""What `merge` does to the target branch and its checkout."""

import pytest

from support.sandbox import write_file

BLOCKING_SCRIPTS = {
    "modified file": "echo local >README.md",
    "staged file": "echo local >README.md; git add README.md",
    "untracked file": "mkdir new; echo local >new/file",
    "ignored file": "echo local >.env",
    "autostash": "git config merge.autoStash true; echo local >README.md",
    "failing smudge filter": (
        "git config filter.f.smudge false; git config filter.f.required true; echo 'z filter=f' >.git/info/attributes"
    ),
    "rebase in progress": "git commit -q --allow-empty -m x; git rebase -x false HEAD~ || :",
    "dirty worktree": 'touch "$1/notes"',
}


@pytest.mark.quick
@pytest.mark.version_dependent
def test_merge_continues_after_a_conflict_and_reports_each_outcome(sandbox, git_worktree):
    sandbox.create_worktree_with_commit("a", {"README.md": "a\n"})
    conflicting_path = sandbox.create_worktree_with_commit("b", {"README.md": "b\n"})
    sandbox.commit_files({"c": "c\n"}, cwd=git_worktree)
    write_file(sandbox.main / "src/app.js", "uncommitted edit\n")
    original_state = sandbox.get_state(conflicting_path)
    results = sandbox.run_json("merge", "a", "b", "feat", expect=1)
    assert [result["outcome"] for result in results] == ["merged", "conflict", "merged"]
    assert [result["conflicts"] for result in results] == [[], ["README.md"], []]
    assert sandbox.run_git("status", "--porcelain") == " M src/app.js"
    assert (sandbox.main / "README.md").read_text() == "a\n"
    assert (sandbox.main / "c").exists()
    assert sandbox.get_state(conflicting_path) == original_state
    assert sandbox.run_json("merge", "a")[0]["outcome"] == "already merged"


def test_merge_targets_the_recorded_branch_unless_into_is_given(sandbox):
    sandbox.run_git("switch", "-qc", "feature")
    path = sandbox.create_worktree_with_commit("a", {"f": "1"})
    commit = sandbox.commit_files({"f": "2"}, cwd=path)
    sandbox.run_git("switch", "-q", "main")
    sandbox.run_wtsync("merge", cwd=path / "src")
    assert sandbox.run_git("rev-parse", "feature") == commit
    assert not (sandbox.main / "f").exists()
    for _ in range(2):
        sandbox.run_wtsync("merge", "a", "--into", "main", "--squash")
        assert sandbox.run_git("rev-list", "--count", "main") == "2"
        assert (sandbox.main / "f").read_text() == "2"
    assert "no local branch" in sandbox.run_wtsync("merge", "a", "--into", "nope", expect=1).stderr
    sandbox.run_wtsync("merge", expect=2)


def test_a_squash_does_not_include_the_commits_from_origin(sandbox):
    peer = sandbox.add_origin()
    upstream_commit = sandbox.commit_files({"upstream": "x"}, cwd=peer)
    sandbox.run_git("push", "-q", cwd=peer)
    sandbox.create_worktree_with_commit("a", {"f": "x"})
    sandbox.run_wtsync("merge", "a", "--squash")
    assert sandbox.run_git("rev-parse", "main~") == upstream_commit


@pytest.mark.parametrize("script", BLOCKING_SCRIPTS.values(), ids=BLOCKING_SCRIPTS)
def test_a_blocked_merge_leaves_the_target_and_its_checkout_unchanged(sandbox, worktree, script):
    write_file(worktree / ".env", "a\n")
    sandbox.run_git("add", "-f", ".env", cwd=worktree)
    sandbox.commit_files({"README.md": "a\n", "new/file": "a\n", "z": "a\n"}, cwd=worktree)
    sandbox.run_shell(script, worktree)
    original_state = sandbox.get_state(sandbox.main), sandbox.run_git("rev-parse", "main")
    assert "Did not merge a" in sandbox.run_wtsync("merge", "a", expect=1).stderr
    assert (sandbox.get_state(sandbox.main), sandbox.run_git("rev-parse", "main")) == original_state


@pytest.mark.parametrize("has_diverged", [False, True], ids=["behind", "diverged"])
def test_merge_first_updates_the_target_from_its_upstream_only_by_fast_forward(sandbox, has_diverged):
    peer = sandbox.add_origin()
    sandbox.run_git("branch", "-qu", "origin/main")
    sandbox.create_worktree_with_commit("a", {"f": "x"})
    sandbox.commit_files({"upstream": "x"}, cwd=peer)
    sandbox.run_git("push", "-q", cwd=peer)
    if has_diverged:
        sandbox.commit_files({"local": "x"})
    original_tip = sandbox.run_git("rev-parse", "main")
    sandbox.run_wtsync("merge", "a", "--dry-run")
    assert sandbox.run_git("rev-parse", "main") == original_tip
    sandbox.run_wtsync("merge", "a")
    assert (sandbox.main / "f").exists()
    assert (sandbox.main / "upstream").exists() != has_diverged


def test_checkout_with_a_separate_git_directory_is_updated_or_the_merge_is_refused(sandbox):
    sandbox.run_git("init", "-q", "--separate-git-dir", sandbox.home / "app.git")
    path = sandbox.create_worktree_with_commit("a", {"added": "x\n"})
    tip = sandbox.run_git("rev-parse", "main")
    (result,) = sandbox.run_json("merge", cwd=path, expect=1)
    assert result["outcome"] == "refused"
    assert sandbox.run_git("rev-parse", "main") == tip
    sandbox.run_wtsync("merge", "a")
    assert (sandbox.main / "added").exists()
    assert sandbox.run_git("status", "--porcelain") == ""
