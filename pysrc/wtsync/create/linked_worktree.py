"""Creates a linked worktree and its branch, and rolls both back on failure."""

from pathlib import Path

from wtsync import filesystem, terminal
from wtsync.create import carry, provision
from wtsync.create.branch_plan import BranchPlan
from wtsync.errors import WtsyncError
from wtsync.git import branches
from wtsync.git.repository import Repo
from wtsync.git.runner import run_git
from wtsync.scripts import runner
from wtsync.settings import WorktreeSettings
from wtsync.spares import reuse
from wtsync.storage.worktrees import WorktreeRecord
from wtsync.timing import Duration, Stopwatch
from wtsync.trash import preconditions, removal
from wtsync.worktrees import checkout, fork_consent, registry, slots
from wtsync.worktrees.registry import CREATING_LOCK_REASON, Worktree


class LinkedWorktreeBuilder:
    """Creates a worktree at `path`, on the branch of `plan`. The constructor raises if `path` is occupied."""

    def __init__(self, repo: Repo, path: Path, plan: BranchPlan) -> None:
        if registry.find_worktree_at(repo, path):
            hint = "If it is on an unmounted disk, mount the disk. Otherwise choose another name or path."
            raise WtsyncError(f"git already has a worktree at {path}", hint)
        if path.exists() and any(path.iterdir()):
            hint = "Move the directory, or choose another name."
            raise WtsyncError(f"{path} is not empty, and is not a worktree that wtsync manages", hint)
        self._repo = repo
        self._path = path
        self._plan = plan
        self._existing_ancestor = next(parent for parent in path.parents if parent.exists())

    def create_worktree(self, record: WorktreeRecord, settings: WorktreeSettings) -> tuple[Worktree, Duration]:
        """Return the new worktree and the duration of its checkout. Its lock hides it until its files are complete."""
        repo = self._repo
        needs_rollback = False
        try:
            with registry.lock_registry(repo):
                self._require_branch_unchanged()
                needs_rollback = True
                worktree = self._register_worktree(settings)
                worktree = worktree.save_record(record._replace(slot=slots.find_free_slot(repo)))
            stopwatch = Stopwatch()
            commit = self._plan.commit
            # A worktree that gets no install must not get an installed spare, whose outputs may contain included files.
            if settings.install and (record.skips_setup or fork_consent.find_unapproved_pull_request(repo, commit)):
                settings = settings._replace(spares=0)
            worktree = reuse.populate_worktree(repo, worktree, commit, settings)
            checkout_duration = stopwatch.read()
            if record.carried_from:
                worktree = carry.copy_changes(repo, Path(record.carried_from), worktree)
        except BaseException:
            if needs_rollback:
                self._roll_back_hidden_worktree()
            raise
        return checkout.unlock_worktree(worktree), checkout_duration

    def roll_back_worktree(self, worktree: Worktree) -> None:
        """Undo `create_worktree`. `worktree` has been visible and may contain work, so it goes to the trash."""
        current = registry.find_worktree_at(self._repo, worktree.path)
        skips_teardown = not (current and provision.has_begun_setup(current))
        options = preconditions.RemovalOptions(discards_changes=True, keeps_branch=True, requires_idle=True)
        options = options._replace(skips_teardown=skips_teardown)
        result = removal.remove_worktree_with_name_locked(self._repo, worktree, options)
        if isinstance(result.error, runner.ScriptFailedError):
            terminal.print_warning(str(result.error))
            options = options._replace(skips_teardown=True)
            result = removal.remove_worktree_with_name_locked(self._repo, worktree, options)
        if result.error:
            terminal.print_warning(f"kept {worktree.path}, which is not set up yet: {result.error}")
        else:
            self._roll_back_branch_and_directories()

    def _require_branch_unchanged(self) -> None:
        """Raise if the local branch is checked out, or has changed since it was planned."""
        plan = self._plan
        if not plan.local_tip:
            return
        if checkout_path := registry.find_checkout_of_branch(self._repo, plan.branch):
            hint = "Use that checkout, or choose another name."
            raise WtsyncError(f"the branch {plan.branch} is checked out in {checkout_path}", hint)
        # A concurrent removal may have deleted the only other branch that contained this branch's commits.
        is_reset = plan.commit != plan.local_tip
        would_lose_commits = is_reset and branches.has_unique_commits(self._repo, plan.branch, plan.commit)
        if would_lose_commits or branches.get_branch_tip(self._repo, plan.branch) != plan.local_tip:
            raise WtsyncError(f"the branch {plan.branch} changed while the worktree was being created", "Try again.")

    def _register_worktree(self, settings: WorktreeSettings) -> Worktree:
        repo = self._repo
        plan = self._plan
        sparse_paths = settings.sparse_paths
        if plan.commit_source == "local":
            return checkout.register_worktree(repo, self._path, CREATING_LOCK_REASON, sparse_paths, plan.branch)
        if plan.upstream:
            upstream_config = {"remote": plan.upstream.remote, "merge": f"refs/heads/{plan.upstream.branch}"}
            branches.set_branch_config(repo, plan.branch, upstream_config)
        else:
            # Without an upstream, `git push` cannot update the base branch by accident.
            branches.delete_branch_config(repo, plan.branch)
        options = ["--no-track", "-B" if plan.local_tip else "-b", plan.branch]
        return checkout.register_worktree(repo, self._path, CREATING_LOCK_REASON, sparse_paths, plan.commit, options)

    def _roll_back_hidden_worktree(self) -> None:
        worktree = registry.find_worktree_at(self._repo, self._path)
        if worktree and worktree.lock_reason == CREATING_LOCK_REASON:
            checkout.delete_worktree(self._repo, worktree)
        self._roll_back_branch_and_directories()

    def _roll_back_branch_and_directories(self) -> None:
        """Delete or reset the branch unless it has gained a commit, and remove the new parent directories."""
        repo = self._repo
        plan = self._plan
        with registry.lock_registry(repo):
            if not plan.local_tip and not registry.find_checkout_of_branch(repo, plan.branch):
                branches.delete_branch(repo, plan.branch, plan.commit)
            elif plan.local_tip not in ("", plan.commit):
                ref = f"refs/heads/{plan.branch}"
                run_git(repo.root, "update-ref", ref, plan.local_tip, plan.commit, detached=True, check=False)
            filesystem.remove_empty_parents(self._path, boundary=self._existing_ancestor)
