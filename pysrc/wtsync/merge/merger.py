"""Merges worktrees, each into its own target branch."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wtsync import terminal
from wtsync.errors import WtsyncError
from wtsync.git import branches, remotes
from wtsync.git.repository import Repo
from wtsync.merge import check, lock, restack
from wtsync.merge.candidate import MergeStyle
from wtsync.merge.journal import MergeJournal
from wtsync.merge.policy import read_policy, require_valid_signature
from wtsync.merge.queue import MergeQueue, MergeResult, QueueEntry, make_unmerged_parent_error
from wtsync.merge.target import Target, find_target, require_updatable, update_target
from wtsync.threads import BackgroundCall
from wtsync.worktrees import history, inspection, registry
from wtsync.worktrees.history import RefIndex
from wtsync.worktrees.registry import Head, Worktree
from wtsync.worktrees.remote_parents import BaseFetcher
from wtsync.worktrees.stacks import StackIndex

_InspectedHeads = dict[Path, Head | WtsyncError]
"""The HEAD of each worktree, or the reason why that worktree cannot be merged."""


class MergeOptions(NamedTuple):
    into: str = ""
    style: MergeStyle = MergeStyle()
    is_dry_run: bool = False
    skips_check: bool = False


class MergePlan(NamedTuple):
    target: Target
    entry: QueueEntry


def merge_worktrees(repo: Repo, worktrees: Sequence[Worktree], options: MergeOptions) -> list[MergeResult]:
    """Merge `worktrees`, parents first, and return their results. A failure stops only that worktree's children."""
    with lock.lock_merges(repo, [worktree.name for worktree in worktrees]):
        fetcher = BaseFetcher(repo)
        # The inspection waits for the disk and the fetch for the network, so they run concurrently.
        with BackgroundCall(lambda: _inspect_worktrees(repo, worktrees)) as inspection_call:
            fetcher.fetch_ancestors(worktrees, _list_recorded_targets(worktrees, options.into))
        ordered = fetcher.index.sort_parents_first(worktrees)
        plans, results = _plan_batch(repo, fetcher, ordered, inspection_call.result, options.into)
        journal = None if options.is_dry_run else MergeJournal(repo)
        for branch, target in {target.branch: target for target, _ in plans}.items():
            entries = [entry for entry_target, entry in plans if entry_target.branch == branch]
            try:
                target = update_from_upstream(repo, fetcher, target, options.is_dry_run)
                checker = None if options.skips_check else check.create_checker(repo, target)
            except WtsyncError as error:
                results += [MergeResult(entry.worktree, "refused", branch, error=error) for entry in entries]
                continue
            _record_remote_merges(repo, fetcher.index.refs, entries, target)
            queue = MergeQueue(repo, target, options.style, checker, journal)
            results += queue.merge_entries(entries)
    paths = [worktree.path for worktree in ordered]
    return sorted(results, key=lambda result: paths.index(result.worktree.path))


def plan_merge(repo: Repo, index: StackIndex, worktree: Worktree, head: Head, into: str = "") -> MergePlan:
    """Return the target of `worktree`, or the branch `into`, and the queue entry for `head`."""
    position = index.find_position(worktree, head.commit)
    if position.deleted_parent and not into:
        parent = position.deleted_parent
        restore_hint = f"Run `wtsync restore {shlex.quote(parent)}`"
        hint = f"{restore_hint}, or pass --into {shlex.quote(position.target)} to merge those commits too."
        raise WtsyncError(f"it has commits of {parent}, which was removed before it was merged", hint)
    target = find_target(repo, index, worktree, head.branch, into)
    entry = QueueEntry(position.apply_to(worktree), head.commit, position)
    if target.branch != position.target:
        # Another branch gets the commits of the parent too, unless it already has their changes.
        is_parent_merged = history.contains_work(repo, target.tip, position.fork_point or target.tip)
        entry = entry._replace(position=position._replace(merged_tips={}), keeps_inherited=not is_parent_merged)
    return MergePlan(target, entry)


def _inspect_worktrees(repo: Repo, worktrees: Sequence[Worktree]) -> _InspectedHeads:
    heads: _InspectedHeads = {}
    for worktree in worktrees:
        try:
            heads[worktree.path] = inspection.require_committed(repo, worktree)
        except WtsyncError as error:
            heads[worktree.path] = error
    return heads


def _list_recorded_targets(worktrees: Sequence[Worktree], into: str) -> list[str]:
    """Return the refs of the probable targets. If these are fetched before planning, the refs are read only once."""
    targets = [into] if into else [worktree.record.target for worktree in worktrees if worktree.record]
    return [f"refs/heads/{target}" for target in targets]


def _plan_batch(
    repo: Repo, fetcher: BaseFetcher, worktrees: list[Worktree], heads: _InspectedHeads, into: str
) -> tuple[list[MergePlan], list[MergeResult]]:
    """Return the plans in dependency order, and the refusals. A child whose parent is in the batch gets its target."""
    plans: dict[Path, MergePlan] = {}
    refusals = []
    visited = set()

    def visit_worktree(worktree: Worktree) -> None:
        if worktree.path in visited:
            return
        visited.add(worktree.path)
        try:
            if isinstance(head := heads[worktree.path], WtsyncError):
                raise head
            plan = plan_merge(repo, fetcher.index, worktree, head, into)
            others = [other for other in worktrees if other.kind != "main" and other.path != worktree.path]
            parent_branch = plan.entry.position.target if into else plan.target.branch
            if parent_branch and (parents := registry.select_worktrees_on_branch(repo, others, parent_branch)):
                parent = parents[-1]
                visit_worktree(parent)
                plan = _follow_parent(repo, plan.entry, plans.get(parent.path), parent)
            elif not into:
                fetcher.require_parent_on_remote(plan.entry.position)
            plans[worktree.path] = plan
        except WtsyncError as error:
            recorded_target = worktree.record.target if worktree.record else ""
            refusals.append(MergeResult(worktree, "refused", into or recorded_target, error=error))

    for worktree in worktrees:
        visit_worktree(worktree)
    return list(plans.values()), refusals


def _follow_parent(repo: Repo, entry: QueueEntry, parent_plan: MergePlan | None, parent: Worktree) -> MergePlan:
    """Return the plan that merges `entry` into the target of `parent`, after that parent."""
    if not parent_plan:
        raise make_unmerged_parent_error(parent)
    position = entry.position
    if restack.select_onto(repo, position, parent_plan.entry.head) == parent_plan.entry.head:
        position = position._replace(merged_tips={})
    return MergePlan(parent_plan.target, entry._replace(position=position, parent=parent, keeps_inherited=False))


def _record_remote_merges(repo: Repo, refs: RefIndex, entries: list[QueueEntry], target: Target) -> None:
    for entry in entries:
        if record := entry.worktree.record:
            history.record_pushed_work(repo, refs, Head(entry.head, record.branch), record.base, target.tip)


def update_from_upstream(repo: Repo, fetcher: BaseFetcher, target: Target, is_dry_run: bool) -> Target:
    """Fetch the upstream of `target` and fast-forward to it. Return `target` unchanged if that is not possible."""
    ref = target.remote_ref or f"refs/heads/{target.branch}"
    upstream = remotes.get_remote_branch(repo, ref)
    if not upstream:
        return target
    fetcher.fetch_upstreams([ref])
    if target.remote_ref and upstream.remote == repo.default_remote:
        if remotes.query_remote_branches(repo, [upstream.branch]) == {}:
            raise WtsyncError(f"its target branch {upstream} was deleted on the remote", "Pass --into BRANCH.")
    upstream_tip = fetcher.index.refs.commits.get(upstream.ref)
    if not upstream_tip or upstream_tip == target.tip or not branches.is_ancestor(repo, target.tip, upstream_tip):
        return target
    if target.remote_ref:
        return target._replace(tip=upstream_tip)
    try:
        require_valid_signature(repo, read_policy(repo, target.branch), upstream_tip)
        if is_dry_run:
            require_updatable(repo, target, upstream_tip)
            return target._replace(tip=upstream_tip)
        target = update_target(repo, target, upstream_tip)
        terminal.print_step(f"Fast-forwarded {target.branch} to {upstream}.")
    except WtsyncError as error:
        terminal.print_warning(f"could not fast-forward {target.branch} to {upstream}: {error}")
    return target
