from typing import Annotated

import typer

from wtsync import maintenance, terminal
from wtsync.cli.options import BaseRef, Branch, NewWorktreeName, NoSetup
from wtsync.cli.render.create_result import print_create_result, print_uncarried_paths
from wtsync.cli.render.provisioning import print_step_reports
from wtsync.create import carry, provision
from wtsync.create.creation import CreateResult, create_or_resume_worktree
from wtsync.create.request import CreateRequest
from wtsync.formatting import format_count, format_list
from wtsync.git.repository import Repo
from wtsync.trash.recovery import open_recovered_repo
from wtsync.worktrees import owners, registry
from wtsync.worktrees.registry import Worktree

Carry = Annotated[bool, typer.Option("--carry", help="Move this checkout's uncommitted changes to the new worktree.")]


def run_command(
    name: NewWorktreeName = None,
    base: BaseRef = "",
    branch: Branch = "",
    carries_changes: Carry = False,
    skips_setup: NoSetup = False,
) -> None:
    """Create a worktree, or resume the one with that name or branch, and print its path."""
    request = CreateRequest(name, base, branch, carries_changes=carries_changes, skips_setup=skips_setup)
    terminal.write_stdout(create_and_report_worktree(open_recovered_repo(), request).path)


def create_and_report_worktree(repo: Repo, request: CreateRequest) -> Worktree:
    request = request._replace(owner=owners.get_client_session(), lists_uncarried_paths=True)
    result = create_or_resume_worktree(repo, request)
    print_create_result(result)
    print_uncarried_paths(result.uncarried_paths)
    if result.branch_plan and result.branch_plan.commit_source == "base" and not request.carries_changes:
        _print_uncommitted_paths_of_parent(repo, result.worktree)
    prompt_for_fork_approval(repo, result)
    maintenance.start_after_creation(repo, result)
    return result.worktree


def _print_uncommitted_paths_of_parent(repo: Repo, worktree: Worktree) -> None:
    record = worktree.record
    if not record or not record.base.startswith("refs/heads/"):
        return
    for parent in registry.select_worktrees_on_branch(repo, registry.list_visible_worktrees(repo), record.target):
        if parent.kind == "linked" and parent.path.is_dir() and not parent.contains_path(repo.directory):
            if paths := [change.path for change in carry.list_carriable_changes(repo, parent.path)]:
                changes = f"{format_count(len(paths), 'uncommitted change')} ({format_list(paths, 3)})"
                terminal.print_warning(f"{parent.name} has {changes}, which {worktree.name} does not get")


def prompt_for_fork_approval(repo: Repo, result: CreateResult) -> None:
    """In a terminal, offer to run the steps that were withheld from a fork's pull request. The default is no."""
    is_withheld = any(isinstance(report, provision.WithheldSteps) for report in result.reports)
    record = result.worktree.record
    if not is_withheld or not record or record.skips_setup or not terminal.is_interactive():
        return
    if terminal.prompt_for_choice("Run its install and setup now, with your included files? [y/N]: ", ("y", "yes")):
        print_step_reports(provision.reprovision_worktree(repo, result.worktree).reports)
