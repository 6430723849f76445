"""Creates a worktree, or resumes the existing worktree with the requested name or branch."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from wtsync import background, filesystem
from wtsync.create import carry, instructions, provision, pull_requests
from wtsync.create.branch_plan import BranchPlan, get_provenance, plan_branch
from wtsync.create.carry import CarryResult
from wtsync.create.linked_worktree import LinkedWorktreeBuilder
from wtsync.create.provision import MissingDependencies, StepReport
from wtsync.create.request import CreateRequest, ResolvedRequest, resolve_request
from wtsync.dependencies import installer
from wtsync.errors import UsageError, WtsyncError
from wtsync.git import branches
from wtsync.git.repository import Repo
from wtsync.scripts import environment, runner
from wtsync.settings import WorktreeSettings, load_settings
from wtsync.spares import pool
from wtsync.storage.worktrees import WorktreeRecord
from wtsync.threads import BackgroundCall
from wtsync.trash import removal
from wtsync.worktrees import checkout, fork_consent, names, owners, parents, registry, slots, trust
from wtsync.worktrees.registry import Worktree


class CreateResult(NamedTuple):
    worktree: Worktree
    outcome: Literal["created", "created by hook", "resumed", "updated", "recreated", "found"]
    reports: Sequence[StepReport] = ()
    branch_plan: BranchPlan | None = None
    matched_branch: str = ""
    """The requested branch, if an existing worktree already had it checked out."""
    carry_result: CarryResult | None = None
    slow_seconds: float = 0
    """The duration of the checkout and install, if that has just enabled spares."""
    missing_dependencies: MissingDependencies | None = None
    settings: WorktreeSettings | None = None
    uncarried_paths: Sequence[str] = ()
    """The uncommitted paths that stay in the current checkout, if the request asks for them."""

    @property
    def is_new(self) -> bool:
        return self.outcome in ("created", "created by hook")


class _Context(NamedTuple):
    repo: Repo
    request: CreateRequest
    resolved: ResolvedRequest
    settings: WorktreeSettings


def create_or_resume_worktree(repo: Repo, request: CreateRequest) -> CreateResult:
    settings = load_settings(repo)
    if request.carries_changes:
        if request.base:
            raise UsageError("--carry starts from the current checkout's HEAD, so it takes no --base")
        request = request._replace(base="head")
    if request.name is None and not request.branch:
        return _create_with_generated_name(repo, request, settings)
    resolved = resolve_request(repo, request)
    with registry.lock_name(repo, resolved.name):
        return _create_or_resume(_Context(repo, request._replace(branch=resolved.branch), resolved, settings))


def _create_with_generated_name(repo: Repo, request: CreateRequest, settings: WorktreeSettings) -> CreateResult:
    while True:
        name = names.generate_name()
        branch = names.format_branch_name(settings.branch, name)
        with registry.lock_name(repo, name, wait=False) as is_acquired:
            is_taken = registry.find_worktree(repo, name) or registry.get_managed_path(repo, name).exists()
            if is_acquired and not is_taken and not branches.get_branch_tip(repo, branch):
                return _create_or_resume(_Context(repo, request, ResolvedRequest(name), settings))


def _create_or_resume(context: _Context) -> CreateResult:
    """Return the provisioned worktree, claimed for the request's owner. The caller must hold the lock on its name."""
    repo, request, resolved, settings = context
    path = request.path or registry.get_managed_path(repo, resolved.name)
    for incomplete in registry.list_locked_worktrees(repo, registry.CREATING_LOCK_REASON):
        if incomplete.path == path or incomplete.name == resolved.name:
            _remove_incomplete_worktree(repo, incomplete)
    carry_source = str(carry.find_source_checkout(repo)) if request.carries_changes else ""
    if existing := _find_existing_worktree(context):
        is_interrupted_carry = existing.record and existing.record.carried_from == carry_source
        if carry_source and not is_interrupted_carry and carry.list_carriable_changes(repo, Path(carry_source)):
            raise WtsyncError(f"{existing.name} exists, and --carry needs a new worktree", "Choose another name.")
        result = _resume_worktree(context, existing)
    else:
        provision.validate_settings(repo, settings, request.skips_setup)
        record = _build_record(request, resolved.name, carry_source)
        result = _create_with_hook(context, record) if settings.create_hook else _create_with_git(context, record, path)
    if carry_source and result.worktree.record and result.worktree.record.carried_from:
        worktree, carry_result = carry.finish_carry(repo, result.worktree)
        result = result._replace(worktree=worktree, carry_result=carry_result)
    if request.owner:
        owners.claim_worktree(result.worktree, request.owner)
    instructions.sync_instruction_files(repo, result.worktree.path)
    missing_dependencies = provision.find_missing_dependencies(repo, result.worktree, settings)
    return result._replace(missing_dependencies=missing_dependencies, settings=settings)


def _remove_incomplete_worktree(repo: Repo, worktree: Worktree) -> None:
    """Remove `worktree`, which a killed command left. Any files go to the trash, since they may have been edited."""
    registry.require_same_repository(worktree)
    if worktree.path.exists() and any(entry.name != ".git" for entry in worktree.path.iterdir()):
        removal.trash_hidden_worktree(repo, worktree)
    else:
        checkout.delete_worktree(repo, worktree)


def _find_existing_worktree(context: _Context) -> Worktree | None:
    """Return the worktree to resume, if any. Raise if its path or branch contradicts the request."""
    repo, request, resolved, _ = context
    name = resolved.name
    if resolved.branch_worktree:
        existing = registry.find_worktree_at(repo, resolved.branch_worktree.path)
    else:
        existing = registry.find_managed_worktree(registry.list_visible_worktrees(repo), name)
    if not existing:
        return None
    registry.require_same_repository(existing)
    if request.path and request.path != existing.path:
        raise WtsyncError(f"the name {name} is taken by {existing.path}", "Choose a path with another basename.")
    has_other_branch = existing.record and resolved.branch not in ("", existing.record.branch)
    if has_other_branch and not resolved.branch_worktree:
        raise WtsyncError(f"the worktree {name} is on another branch than {resolved.branch}", "Choose another name.")
    if existing.kind == "custom" and not existing.path.is_dir():
        filesystem.delete_tree(existing.admin_directory)
        return None
    return existing


def _resume_worktree(context: _Context, worktree: Worktree) -> CreateResult:
    """Recreate `worktree` if its directory was deleted, update it to its pull request, and run its pending steps."""
    repo, request, resolved, _ = context
    result = CreateResult(worktree, "resumed", matched_branch=resolved.branch if resolved.branch_worktree else "")
    if not worktree.record:
        if not worktree.path.exists():
            raise WtsyncError(f"the branch {resolved.branch} is checked out in {worktree.path}, which does not exist")
        return result._replace(outcome="found")
    if not worktree.path.exists():
        worktree = worktree.save_record(worktree.record._replace(completed_steps=[], is_provisioned=False))
        result = result._replace(worktree=worktree, outcome="recreated")
        installer.invalidate_install(worktree)
        checkout.recreate_from_index(worktree.path, worktree.admin_directory)
    if resolved.pull_request and worktree.kind == "linked":
        if updated := pull_requests.update_pull_request_worktree(repo, worktree, resolved.pull_request, request.owner):
            result = result._replace(worktree=updated, outcome="updated")
    if request.skips_setup:
        return result
    provisioned = provision.provision_existing_worktree(repo, result.worktree)
    return result._replace(worktree=provisioned.worktree, reports=provisioned.reports)


def _build_record(request: CreateRequest, name: str, carry_source: str) -> WorktreeRecord:
    return WorktreeRecord(
        name,
        created_at=time.time(),
        slot=0,  # allocated later, under the registry lock
        target=request.target,
        carried_from=carry_source,
        parent_session=request.agent_of,
        agent_file=request.agent_file,
        group=request.group,
        skips_setup=request.skips_setup,
    )


def _create_with_hook(context: _Context, record: WorktreeRecord) -> CreateResult:
    """Run worktree.createHook instead of git, and provision the directory that it prints."""
    repo, request, _, settings = context
    if request.branch or request.carries_changes:
        raise UsageError("worktree.createHook creates this repository's worktrees, so it takes no branch or --carry")
    trust.require_trust(repo, settings)
    names.require_no_case_collision(record.name, [worktree.name for worktree in registry.list_all_worktrees(repo)])
    # The hook may run `git worktree add` itself, and the slot must stay free until it is recorded.
    with registry.lock_registry(repo):
        record = record._replace(slot=slots.find_free_slot(repo))
        variables = environment.get_worktree_variables(repo, record)
        output = runner.ScriptRunner(repo, "createHook", repo.source_checkout, variables).capture_stdout(
            settings.create_hook
        )
        last_line = output.strip().rpartition("\n")[2].strip()
        path = (repo.source_checkout / last_line).resolve()
        if not path.is_dir() or repo.root.is_relative_to(path):
            raise WtsyncError(f"worktree.createHook must print its new directory last, but printed {last_line!r}")
        worktree = Worktree("custom", path, registry.get_custom_admin_directory(repo, record.name))
        worktree = worktree.save_record(record._replace(path=str(path), git_dir=str(repo.git_dir)))
    provisioned = provision.provision_worktree(repo, worktree, settings)
    return CreateResult(provisioned.worktree, "created by hook", provisioned.reports)


def _create_with_git(context: _Context, record: WorktreeRecord, path: Path) -> CreateResult:
    """Create and provision a linked worktree at `path`. If provisioning fails, remove the worktree."""
    repo, request, resolved, settings = context
    plan = plan_branch(repo, request, resolved, settings)
    is_existing_branch = plan.commit_source != "base"
    if request.carries_changes and is_existing_branch:
        raise WtsyncError(f"the branch {plan.branch} has commits of its own", "Choose another name.")
    fork_consent.record_branch(repo, plan.branch, plan.commit)
    provenance = get_provenance(repo, plan)
    record = record._replace(
        base=provenance.base,
        baseline=provenance.baseline,
        target=record.target or provenance.target,
        branch=plan.branch,
        owns_branch=plan.is_managed,
        is_preexisting_branch=is_existing_branch and not plan.is_managed,
    )
    parents.record_parent_of(repo, record)
    builder = LinkedWorktreeBuilder(repo, path, plan)
    lists_uncarried = request.lists_uncarried_paths and not is_existing_branch and not request.carries_changes
    # In a large repository, `git status` takes as long as taking a spare, so the two run concurrently.
    with BackgroundCall(lambda: carry.list_uncarried_paths(repo) if lists_uncarried else []) as listing:
        worktree, checkout_duration = builder.create_worktree(record, settings)
    try:
        provisioned = provision.provision_worktree(repo, worktree, settings)
    except BaseException as error:
        if isinstance(error, runner.ScriptFailedError):
            error.hint = "To create the worktree without its install and setup, run: wtsync new --no-setup"
        builder.roll_back_worktree(worktree)
        background.start_maintenance(repo)
        raise
    duration = checkout_duration.add(provisioned.install_duration)
    slow_seconds = duration.wall_seconds if pool.enable_spares_if_slow(repo, settings, worktree, duration) else 0
    result = CreateResult(provisioned.worktree, "created", provisioned.reports, plan)
    return result._replace(slow_seconds=slow_seconds, uncarried_paths=listing.result)
