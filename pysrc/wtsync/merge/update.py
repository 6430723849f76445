"""Updates a worktree from its base. The new commit is built first, so a conflict leaves the worktree unchanged."""

import contextlib
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from wtsync import process_table, terminal
from wtsync.create import provision
from wtsync.errors import UsageError, WtsyncError, to_wtsync_error
from wtsync.git import branches, commit_graph, merge_tree, remotes
from wtsync.git.repository import Repo
from wtsync.git.runner import run_git
from wtsync.merge import builder, commits, policy, rebases, restack
from wtsync.merge.commits import BuildResult
from wtsync.merge.target import find_base_and_target
from wtsync.settings import load_settings
from wtsync.storage.worktrees import WorktreeRecord
from wtsync.worktrees import checkout_update, fork_consent, history, inspection, merge_log, registry
from wtsync.worktrees.registry import Head, Worktree
from wtsync.worktrees.remote_parents import BaseFetcher
from wtsync.worktrees.stacks import StackIndex, StackPosition

UpdateMethod = Literal["fast-forwarded", "rebased", "merged"]


class UpdateResult(NamedTuple):
    worktree: Worktree
    outcome: UpdateMethod | Literal["up to date", "conflict", "refused"]
    base: str = ""
    old_commit: str = ""
    commit: str = ""
    conflicts: Sequence[str] = ()
    error: WtsyncError | None = None
    fork_point: str = ""
    """The last commit of its ancestors, if the worktree had to be rebased without their commits."""

    @property
    def has_failed(self) -> bool:
        return self.outcome in ("conflict", "refused")


class _UpdatePlan(NamedTuple):
    label: str
    onto: str
    start: str
    """The worktree's HEAD, or the tip of its remote branch if HEAD can be fast-forwarded to that."""
    is_pushed: bool
    may_rewrite: bool
    is_base: bool = True
    """False if `onto` is only the worktree's own remote branch."""
    position: StackPosition = StackPosition()
    is_restack: bool = False
    """Whether the commits up to the fork point are dropped, because `onto` has their replacements."""


def update_worktrees(repo: Repo, worktrees: list[Worktree], is_explicit: bool) -> Iterator[UpdateResult]:
    """Fetch, and update each of `worktrees`. `is_explicit` means that the user named them instead of passing --all."""
    fetcher = BaseFetcher(repo)
    fetcher.fetch_ancestors(worktrees)
    ordered = fetcher.index.sort_parents_first(worktrees)
    heads = registry.read_heads(worktrees)
    fetcher.fetch_upstreams(_list_base_refs(repo, fetcher.index, worktrees, heads))
    remote_branches = _query_untracked_branches(repo, heads)
    for worktree in ordered:
        try:
            with registry.lock_name(repo, worktree.name):
                current = registry.find_worktree_at(repo, worktree.path) or worktree
                head = _require_updatable(repo, current, is_explicit)
                plan = _plan_update(repo, current, head, is_explicit, remote_branches)
                fetcher.require_parent_on_remote(plan.position)
                result = _apply_plan(repo, current, head, plan)
        except (WtsyncError, OSError) as error:
            result = UpdateResult(worktree, "refused", error=to_wtsync_error(error))
        if not result.has_failed:
            _run_pending_steps(repo, result.worktree)
        yield result


def _list_base_refs(repo: Repo, index: StackIndex, worktrees: list[Worktree], heads: list[Head]) -> list[str]:
    """Return the refs from which `worktrees` may be updated, except those of a stack's ancestors."""
    refs = []
    for worktree, head in zip(worktrees, heads, strict=True):
        if _has_preexisting_branch(worktree):
            refs.append(f"refs/heads/{head.branch}")
        if index.list_ancestors(worktree):
            continue
        with contextlib.suppress(WtsyncError):  # _plan_update raises the error again
            refs.append(find_base_and_target(repo, index, worktree, head.branch)[0])
    return refs


def _query_untracked_branches(repo: Repo, heads: list[Head]) -> Collection[str]:
    """Return the branches of `heads` that the remote has, unless remote-tracking refs already show that."""
    if not repo.default_remote or "*" in repo.config.get(f"remote.{repo.default_remote}.fetch", ""):
        return ()
    return remotes.query_remote_branches(repo, [head.branch for head in heads]) or ()


def _has_preexisting_branch(worktree: Worktree) -> bool:
    """Return whether wtsync did not create the branch of `worktree`, and therefore does not know its purpose."""
    return not worktree.record or worktree.record.is_preexisting_branch


def _require_updatable(repo: Repo, worktree: Worktree, is_explicit: bool) -> Head:
    if worktree.kind == "main":
        raise WtsyncError("it is the main checkout", "Use git pull there.")
    head = inspection.require_idle(repo, worktree)
    if not is_explicit and not worktree.contains_path(repo.directory):
        if processes := process_table.find_processes_using(worktree.path):
            hint = f"To update it anyway, run: wtsync update {shlex.quote(worktree.name)}"
            raise WtsyncError(f"it is in use by {processes[0]}", hint)
    return head


def _plan_update(
    repo: Repo, worktree: Worktree, head: Head, is_explicit: bool, remote_branches: Collection[str]
) -> _UpdatePlan:
    index = StackIndex(repo)
    refs = index.refs
    base_ref, target_branch = find_base_and_target(repo, index, worktree, head.branch)
    target_ref = f"refs/heads/{target_branch}"
    push_ref = refs.find_push_ref(head.branch, [base_ref])
    is_pushed = bool(push_ref) or head.branch in remote_branches
    start = head.commit
    if push_ref and _has_preexisting_branch(worktree):
        if branches.is_ancestor(repo, start, refs.commits[push_ref]):
            start = refs.commits[push_ref]
        # This may be a release branch, to which the next push would add the default branch's commits.
        if not is_explicit or not base_ref or branches.is_ancestor(repo, start, base_ref):
            return _UpdatePlan(push_ref.split("/", 2)[2], start, start, is_pushed, may_rewrite=False, is_base=False)
    ref = _select_base_ref(repo, refs.commits, base_ref, target_ref, is_pushed)
    position = index.find_position(worktree, start)
    if position.target != target_branch:
        position = StackPosition()
    onto = restack.select_onto(repo, position, refs.commits[ref])
    if onto != refs.commits[ref]:
        ref = next(iter(position.merged_tips))
    history.record_pushed_work(repo, refs, Head(start, head.branch), base_ref, onto)
    may_rewrite = not is_pushed and not _has_shared_commits(repo, onto, start, refs.commits.get(target_ref))
    is_restack = restack.is_outdated(repo, position, onto)
    return _UpdatePlan(ref.split("/", 2)[2], onto, start, is_pushed, may_rewrite, True, position, is_restack)


def _select_base_ref(repo: Repo, tips: Mapping[str, str], base_ref: str, target_ref: str, is_pushed: bool) -> str:
    """Return `base_ref`, or a ref ahead of it: a local base's upstream, or `target_ref` if wtsync merged work into it.

    Other local commits on `target_ref` were excluded when the worktree was created, and a push must not publish them.
    """
    ref = base_ref if base_ref in tips else target_ref
    if ref not in tips:
        raise WtsyncError("cannot determine its base branch", "Use git rebase or git merge there.")
    newer_ref = ""
    if ref == target_ref:
        upstream = remotes.get_remote_branch(repo, ref)
        newer_ref = upstream.ref if upstream else ""
    elif not is_pushed and target_ref in tips and merge_log.has_merge_between(repo, tips[ref], tips[target_ref]):
        newer_ref = target_ref
    if newer_ref in tips and tips[newer_ref] != tips[ref] and branches.is_ancestor(repo, tips[ref], tips[newer_ref]):
        return newer_ref
    return ref


def _has_shared_commits(repo: Repo, onto: str, head: str, target_tip: str | None) -> bool:
    """Return whether a commit in `onto..head` is reachable from a remote, a pull request or `target_tip`."""
    shared_refs = ("--remotes", f"--glob={branches.PULL_REQUEST_REFS}", target_tip or onto)
    private_count = int(run_git(repo.root, "rev-list", "--count", head, "--not", onto, *shared_refs).text)
    return private_count < len(commit_graph.list_range(repo, onto, head))


def _apply_plan(repo: Repo, worktree: Worktree, head: Head, plan: _UpdatePlan) -> UpdateResult:
    result = UpdateResult(worktree, "up to date", plan.label, head.commit, head.commit)
    # With a relative core.hooksPath, the hooks in a fork's worktree are the fork's code.
    is_approved = not fork_consent.find_unapproved_in_worktree(repo, worktree)
    hook_checkout = worktree.path if is_approved else repo.source_checkout
    method, built = _build_commit(repo, worktree, head.branch, plan, hook_checkout)
    commit = built.commit
    if built.conflicts:
        fork_point = plan.position.fork_point if plan.is_restack else ""
        return result._replace(outcome="conflict", conflicts=built.conflicts, fork_point=fork_point)
    if commit == head.commit:
        return result
    merge_log.record_rewrite(repo, head.commit, plan.onto, commit, plan.position.fork_point)
    if method == "fast-forwarded":
        policy.require_valid_signature(repo, policy.read_policy(repo, head.branch), commit)
    rebase = rebases.apply_rebase(repo, hook_checkout, head, plan.onto, built)
    with rebase if method == "rebased" else contextlib.nullcontext():
        checkout_update.update_checkout(worktree.path, head, commit, should_run_hooks=is_approved)
    if record := worktree.record:
        record = _update_record(record, plan, head.commit, commit)
        if _may_have_dependencies(repo, worktree):
            record = record.mark_steps_pending("install", "links")
        worktree = worktree.save_record(record)
    if parent := plan.position.deleted_parent:
        terminal.print_warning(f"{worktree.name} keeps the commits of {parent}, which was removed before it was merged")
    return result._replace(worktree=worktree, outcome=method, commit=commit)


def _may_have_dependencies(repo: Repo, worktree: Worktree) -> bool:
    """Return False if `worktree` has no symlinks to update, and the settings ask for neither those nor an install."""
    try:
        settings = load_settings(repo)
    except UsageError:
        return True  # provisioning reports the invalid settings
    return bool(settings.install or settings.symlink_dirs) or (worktree.admin_directory / registry.LINKS_FILE).exists()


def _update_record(record: WorktreeRecord, plan: _UpdatePlan, old_commit: str, commit: str) -> WorktreeRecord:
    """Return `record` with its new baseline and, if its parent is merged or deleted, with its new base and target."""
    position = plan.position
    # A parent's local branch may lack a sibling that was merged into its remote branch.
    has_moved = position.former_parent and (not position.parent or plan.label == position.target)
    if has_moved:
        record = record._replace(base=position.base, target=position.target, former_target=record.target)
    # A fully merged worktree keeps its baseline. Otherwise it would look as if it never had a commit.
    if not plan.is_base or (commit == plan.onto and old_commit != record.latest_baseline):
        return record
    return record._replace(baseline=plan.onto if has_moved else record.baseline, updated_baseline=plan.onto)


def _build_commit(
    repo: Repo, worktree: Worktree, branch: str, plan: _UpdatePlan, hook_checkout: Path
) -> tuple[UpdateMethod, BuildResult]:
    onto = plan.onto
    head = plan.start
    if plan.is_restack:
        restacked = restack.restack_commits(repo, plan.position, head, onto, plan.label)
        is_merge = restacked.commit and branches.is_ancestor(repo, head, restacked.commit)
        return "merged" if is_merge else "rebased", restacked
    if plan.is_base and (dropped_commit := commits.find_dropped_base_commit(repo, worktree.record, head, onto)):
        return "rebased", _rebase_after_force_push(repo, plan, dropped_commit)
    if branches.is_ancestor(repo, onto, head):
        return "fast-forwarded", BuildResult(head)
    if branches.is_ancestor(repo, head, onto):
        return "fast-forwarded", BuildResult(onto)
    if not commit_graph.find_merge_base(repo, onto, head):
        raise branches.make_unrelated_history_error(repo, plan.label)
    # A pushed branch whose pull request was squashed is finished. A merge commit would keep its old commits.
    may_reset = plan.may_rewrite or (plan.is_pushed and not _has_preexisting_branch(worktree))
    if may_reset and history.contains_work(repo, onto, head):
        return "rebased", BuildResult(onto)
    base = merge_log.get_effective_base(repo, onto, head)
    # A rebase would drop the changes made in a merge commit.
    if plan.may_rewrite and not commit_graph.has_merge_commits(repo, base, head):
        return "rebased", commits.replay_commits(repo, onto, base, head)
    messages = commits.list_merge_messages(plan.label, branch or "HEAD")
    return "merged", builder.MergeBuilder(repo, branch, hook_checkout).merge_commits(head, onto, messages, base)


def _rebase_after_force_push(repo: Repo, plan: _UpdatePlan, dropped_commit: str) -> BuildResult:
    """Replay only the commits after `dropped_commit`. A merge would keep the commits that the force-push removed."""
    if plan.is_pushed or commit_graph.has_merge_commits(repo, dropped_commit, plan.start):
        hint = f"To follow it, run in the worktree: git rebase --onto {shlex.quote(plan.label)} {dropped_commit[:12]}"
        raise WtsyncError(f"a force-push has rewritten {plan.label}", hint)
    base = merge_tree.create_synthetic_commit(repo, plan.onto, [plan.onto, dropped_commit])
    return commits.replay_commits(repo, plan.onto, base, plan.start)


def _run_pending_steps(repo: Repo, worktree: Worktree) -> None:
    """Provision `worktree` again, because the update may have changed its dependencies."""
    if not worktree.record or not worktree.record.pending_steps:
        return
    try:
        reports = provision.run_due_steps(repo, worktree).reports
    except WtsyncError as error:
        terminal.print_warning(f"could not provision {worktree.name}: {error}. {error.hint}".rstrip())
        return
    if any(isinstance(report, provision.WithheldSteps) for report in reports):
        reason = f"{worktree.name} has unapproved commits from a fork"
        terminal.print_warning(f"{reason}, so its dependencies were not installed")
