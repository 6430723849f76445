"""Creates and replays commits without a checkout, so that a conflict leaves nothing to clean up."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wtsync.git import branches, commit_graph, merge_tree
from wtsync.git.merge_tree import CommitPair
from wtsync.git.repository import Repo
from wtsync.git.runner import get_git_output, run_git
from wtsync.storage.worktrees import WorktreeRecord

_CONVENTIONAL_COMMIT_TYPE = "chore"
_REPLAY_FORMAT = ("-z", "--format=%H%n%P%n%T%n%an%n%ae%n%ad%n%B", "--date=raw", "--encoding=UTF-8", "--no-mailmap")
_REPLAY_OPTIONS = ("--no-show-signature", "--reverse", "--topo-order", "--no-merges", "--cherry-pick", "--right-only")


class BuildResult(NamedTuple):
    commit: str
    """Empty if there are conflicts."""
    conflicts: Sequence[str] = ()
    rewrites: Sequence[CommitPair] = ()
    """The old and the new id of each commit that a rebase copied."""


def create_commit(
    repo: Repo,
    tree: str,
    parents: Sequence[str],
    message: str,
    author_env: Mapping[str, str] | None = None,
    signing_option: str = "",
) -> str:
    args = ["-c", "i18n.commitEncoding=UTF-8", "commit-tree"]
    if signing_option or repo.get_boolean_config("commit.gpgsign"):
        args.append(signing_option or "-S")
    for parent in parents:
        args += ["-p", parent]
    return run_git(repo.root, *args, tree, stdin=message.encode(errors="replace"), env=author_env).text


def list_merge_messages(source: str, destination: str) -> list[str]:
    """Return git's default merge message, and an alternative for hooks that require Conventional Commits."""
    return [f"Merge {source} into {destination}", f"{_CONVENTIONAL_COMMIT_TYPE}: merge {source}"]


def replay_commits(repo: Repo, onto: str, base: str, head: str) -> BuildResult:
    """Rebase `base..head` onto `onto`. Like `git rebase`, skip merge commits and changes that are already applied."""
    log = run_git(repo.root, "log", *_REPLAY_FORMAT, *_REPLAY_OPTIONS, f"{base}...{head}", "--")
    tip = onto
    merge_base = commit_graph.find_merge_base(repo, onto, head)
    rewrites = []
    for row in log.fields:
        commit, parent, tree, name, email, date, message = row.split("\n", 6)
        if parent == tip:
            tip = commit
            continue
        # The merge base must be `parent`, so that only the changes of `commit` are applied.
        ours = tip if parent == merge_base else merge_tree.create_synthetic_commit(repo, tip, parents=parent.split())
        merge = merge_tree.write_merge_tree(repo, ours, commit)
        if merge.conflicts:
            return BuildResult("", merge.conflicts)
        if merge.is_empty and (not parent or tree != commit_graph.get_tree(repo, parent)):
            continue  # the commit has become empty
        author_env = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": f"@{date}"}
        tip = create_commit(repo, merge.tree, [tip], message, author_env)
        rewrites.append((commit, tip))
    return BuildResult(tip, rewrites=rewrites)


def find_dropped_base_commit(repo: Repo, record: WorktreeRecord | None, head: str, onto: str) -> str:
    """Return the newest ancestor of `head` that a force-push removed from the remote base and that `onto` lacks."""
    if not record or not record.base.startswith("refs/remotes/"):
        return ""
    # Only a commit of the baseline counts, and `onto` has all of those.
    if commit_graph.find_merge_base(repo, onto, head) == record.latest_baseline:
        return ""
    # --fork-point finds the earlier tips of the base in its reflog.
    fork_point = get_git_output(repo.root, "merge-base", "--fork-point", record.base, head)
    if not fork_point or branches.is_ancestor(repo, fork_point, record.base):
        return ""
    is_inherited = branches.is_ancestor(repo, fork_point, record.latest_baseline)
    return fork_point if is_inherited and not branches.is_ancestor(repo, fork_point, onto) else ""
