"""Prints how a worktree was created or resumed."""

from collections.abc import Sequence

from wtsync import terminal
from wtsync.cli.render import provisioning
from wtsync.create.branch_plan import Base, BranchPlan
from wtsync.create.carry import CarryResult
from wtsync.create.creation import CreateResult
from wtsync.formatting import format_count, format_list

_OUTCOME_MESSAGES = {
    "created by hook": "Created {name} with worktree.createHook.",
    "resumed": "Resumed {name}.",
    "updated": "Resumed {name}, and brought it up to date with its pull request.",
    "recreated": "The directory of {name} was deleted, so its branch and index were checked out again.",
}


def print_create_result(result: CreateResult) -> None:
    name = result.worktree.name
    plan = result.branch_plan
    if plan and plan.commit_source == "base":
        _print_base_notices(plan.base)
    if result.slow_seconds:
        terminal.print_status(
            f"The checkout and install took {result.slow_seconds:.1f}s, so wtsync will keep a spare worktree ready in "
            "the background. To disable spares, set worktree.spares to 0."
        )
    provisioning.print_step_reports(result.reports)
    if result.matched_branch and (result.matched_branch != name or result.outcome == "found"):
        terminal.print_status(f"The branch {result.matched_branch} already has the worktree {name}.")
    if plan:
        terminal.print_status(f"Created {name} on {_describe_branch(plan)} ({plan.commit[:7]}).")
    elif result.outcome in _OUTCOME_MESSAGES:
        terminal.print_status(_OUTCOME_MESSAGES[result.outcome].format(name=name))
    if result.carry_result:
        _print_carry_result(result.carry_result)
    if result.missing_dependencies:
        terminal.print_status(provisioning.format_missing_dependencies(result.missing_dependencies, name))


def print_uncarried_paths(paths: Sequence[str]) -> None:
    if paths:
        changes = f"{format_count(len(paths), 'uncommitted change')} ({format_list(paths, 3)})"
        terminal.print_status(f"Left {changes} in this checkout. To move changes too, run: wtsync new --carry")


def _describe_branch(plan: BranchPlan) -> str:
    if plan.commit_source == "base":
        return f"branch {plan.branch}, from {plan.base.label}"
    if plan.commit_source == "remote":
        return f"the existing branch {plan.branch}, which tracks {plan.upstream}"
    return f"the existing branch {plan.branch}, at its current commit"


def _print_carry_result(result: CarryResult) -> None:
    moved_paths, remaining_paths = result
    if moved_paths:
        terminal.print_status(f"Carried {format_count(len(moved_paths), 'change')}: {format_list(moved_paths)}.")
    elif not remaining_paths:
        terminal.print_status("There were no changes to carry.")
    if remaining_paths:
        path_list = format_list(remaining_paths)
        terminal.print_warning(f"did not carry nested repositories or files edited during the command: {path_list}")


def _print_base_notices(base: Base) -> None:
    if base.lacks_remote:
        terminal.print_warning("there is no origin to fetch, so the worktree starts from your local HEAD")
    if base.fetch_error:
        terminal.print_warning(f"could not fetch {base.fetch_error}, so the worktree starts from your local HEAD")
    if base.omitted_commit_count:
        commits = f"{format_count(base.omitted_commit_count, 'local commit')} of {base.head_label}"
        terminal.print_status(f"{base.label} leaves out {commits}. To include them, pass --base head.")
