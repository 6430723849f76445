"""Reads and writes local branches: their tips, configuration and reflogs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from wtsync.errors import WtsyncError
from wtsync.git import commit_graph
from wtsync.git.repository import Repo
from wtsync.git.runner import get_git_output, run_git
from wtsync.process import ProcessResult

PULL_REQUEST_REFS = "refs/wtsync/pull"
MAX_REFLOG_ENTRIES = 200
REFLOG_OPTIONS = ("--walk-reflogs", "--no-show-signature", "--date=raw", "-z", "--format=%H%n%gd%n%gn%n%ge%n%gs")
_CREATED_FROM_PREFIX = "branch: Created from "


def get_branch_tip(repo: Repo, branch: str) -> str:
    """Return the commit of `branch`, or an empty string if the branch does not exist."""
    return get_git_output(repo.root, "show-ref", "-s", "--verify", f"refs/heads/{branch}") or ""


def list_branch_tips(repo: Repo) -> dict[str, str]:
    result = run_git(repo.root, "for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
    return dict(row.split(" ") for row in result.lines)


def get_main_checkout_branch(repo: Repo) -> str:
    return (get_git_output(repo.root, "symbolic-ref", "-q", "HEAD") or "").removeprefix("refs/heads/")


def get_local_branch_name(repo: Repo, ref: str) -> str:
    """Return the local branch name for `ref`, a branch or remote-tracking ref. The branch need not exist."""
    if ref.startswith("refs/heads/"):
        return ref.removeprefix("refs/heads/")
    if not ref.startswith("refs/remotes/"):
        return ""
    name = ref.removeprefix("refs/remotes/")
    # The name of a remote may contain a slash.
    for remote in sorted(repo.remotes, key=len, reverse=True):
        if name.startswith(f"{remote}/"):
            return name.removeprefix(f"{remote}/")
    return name.partition("/")[2]


def get_provenance_file(repo: Repo, branch: str) -> Path:
    return repo.state_dir / "branches" / f"{branch}.json"


def count_unique_commits(repo: Repo, commit: str, branch: str) -> int:
    """Count the commits of `commit` that no tag, remote, pull request or branch other than `branch` reaches."""
    if not commit:
        return 0
    other_refs = ["--branches", "--tags", "--remotes", f"--glob={PULL_REQUEST_REFS}"]
    if branch:
        other_refs.insert(0, f"--exclude={branch}")
    return int(run_git(repo.root, "rev-list", "--count", commit, "--not", *other_refs, "--").text)


def has_unique_commits(repo: Repo, branch: str, base_commit: str) -> bool:
    """Return whether `branch` has commits that neither `base_commit` nor a branch of another name reaches."""
    others = [f"--exclude=*/{branch}", "--remotes", f"--exclude={branch}", "--branches", f"--glob={PULL_REQUEST_REFS}"]
    return bool(run_git(repo.root, "rev-list", "-1", f"refs/heads/{branch}", "--not", base_commit, *others, "--").text)


def is_stacked_on_remote_branch(repo: Repo, commit: str, base_ref: str, excluded_branch: str = "") -> bool:
    """Return whether a remote branch other than `excluded_branch` has some, but not all, of `base_ref`..`commit`."""
    commits = run_git(repo.root, "rev-list", "--topo-order", commit, "--not", base_ref, "--", check=False).lines
    if not commits:
        return False
    filters = (f"--contains={commits[-1]}", f"--no-contains={commit}")
    refs = run_git(repo.root, "for-each-ref", *filters, "--format=%(refname)", "refs/remotes").lines
    return any(get_local_branch_name(repo, ref) != excluded_branch for ref in refs)


def make_unrelated_history_error(repo: Repo, other_name: str, hint: str = "") -> WtsyncError:
    if (repo.git_dir / "shallow").exists():
        hint = "This clone is shallow. To fetch the full history, run: git fetch --unshallow"
    return WtsyncError(f"it shares no history with {other_name}", hint)


def find_ref_origin(repo: Repo, git_dir: Path, ref: str) -> tuple[str, str]:
    """Return the commit and the ref from which `ref` was created, according to its reflog. Either may be empty."""
    reflog = parse_reflog(run_git(git_dir, "--git-dir=.", "log", *REFLOG_OPTIONS, ref, "--", check=False))
    if not reflog:
        return "", ""
    commit, *_, message = reflog[0]
    start_point = message.removeprefix(_CREATED_FROM_PREFIX)
    if not message.startswith(_CREATED_FROM_PREFIX) or start_point == "HEAD":
        return commit, ""
    return commit, get_git_output(repo.root, "rev-parse", "-q", "--verify", "--symbolic-full-name", start_point) or ""


def get_branch_config(repo: Repo, branch: str) -> dict[str, str]:
    config = {}
    for key, value in repo.config.items():
        section, _, name = key.rpartition(".")
        if section == f"branch.{branch}":
            config[name] = value
    return config


def set_branch_config(repo: Repo, branch: str, config: Mapping[str, str]) -> None:
    """Write `config` for `branch`. The caller must hold the registry lock: git does not wait for its config lock."""
    for name, value in config.items():
        run_git(repo.root, "config", "--replace-all", f"branch.{branch}.{name}", value, detached=True)
        repo.config[f"branch.{branch}.{name}"] = value


def delete_branch_config(repo: Repo, branch: str) -> None:
    """Delete the config of `branch`, so that no later branch inherits it. The caller must hold the registry lock."""
    if get_branch_config(repo, branch):
        run_git(repo.root, "config", "--remove-section", f"branch.{branch}", detached=True, check=False)


def is_valid_branch_name(repo: Repo, branch: str) -> bool:
    if branch.startswith("-") or branch in ("HEAD", "@"):
        return False
    return not run_git(repo.root, "check-ref-format", f"refs/heads/{branch}", check=False).exit_code


def parse_reflog(result: ProcessResult) -> list[list[str]]:
    """Parse `git log` with `REFLOG_OPTIONS` into [commit, date, name, email, message] entries, oldest first."""
    entries = []
    for record in reversed(result.fields):
        commit, selector, name, email, message = record.split("\n", 4)
        date = selector.rpartition("@{")[2].removesuffix("}")
        entries.append([commit, date, name, email, message])
    return entries


def read_reflog(repo: Repo, branch: str) -> list[list[str]]:
    return parse_reflog(run_git(repo.root, "log", *REFLOG_OPTIONS, f"refs/heads/{branch}", "--", check=False))


def create_branch(repo: Repo, branch: str, commit: str, reflog: Sequence[Sequence[str]] = ()) -> None:
    """Create `branch` at `commit`. Git cannot write a reflog directly, so `reflog` is replayed entry by entry."""
    ref = f"refs/heads/{branch}"
    tip = ""
    for entry_commit, date, name, email, message in reflog[-MAX_REFLOG_ENTRIES:]:
        env = {"GIT_COMMITTER_DATE": f"@{date}", "GIT_COMMITTER_NAME": name, "GIT_COMMITTER_EMAIL": email}
        options = ["-m", message] if message else []
        result = run_git(repo.root, "update-ref", *options, ref, entry_commit, tip, env=env, detached=True, check=False)
        if not result.exit_code:
            tip = entry_commit
    if tip != commit:
        run_git(repo.root, "update-ref", ref, commit, tip, detached=True)


def delete_branch(repo: Repo, branch: str, expected_tip: str) -> bool:
    """Delete `branch` if it is still at `expected_tip`, and return whether it was deleted."""
    result = run_git(repo.root, "update-ref", "-d", f"refs/heads/{branch}", expected_tip, detached=True, check=False)
    if result.exit_code:
        return False
    delete_branch_config(repo, branch)
    return True


def is_ancestor(repo: Repo, ancestor: str, descendant: str) -> bool:
    if commit_graph.is_commit_id(ancestor) and commit_graph.is_commit_id(descendant):
        return commit_graph.find_merge_base(repo, ancestor, descendant) == ancestor
    return not run_git(repo.root, "merge-base", "--is-ancestor", ancestor, descendant, check=False).exit_code
