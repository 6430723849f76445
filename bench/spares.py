"""A worktree with dependencies, against `git worktree add` and a warm `npm ci`. It needs npm's registry."""

import itertools
import json
import os
from pathlib import Path
from typing import NamedTuple

from bench.harness import (
    WTSYNC,
    Job,
    commit_all,
    get_medians,
    make_job,
    measure_medians,
    measure_seconds,
    print_heading,
    print_row,
    run_command,
)
from bench.repository import RepoFixture, get_file_name, write_user_settings
from wtsync.dependencies import ecosystems

DEPENDENCIES = {
    "date-fns": "4.1.0",
    "eslint": "9.17.0",
    "express": "4.21.2",
    "jest": "29.7.0",
    "lodash": "4.17.21",
    "react-dom": "19.0.0",
    "rxjs": "7.8.1",
    "typescript": "5.7.2",
}
ROUND_COUNT = 3
_counter = itertools.count()


def make_project() -> RepoFixture:
    fixture = RepoFixture(300, "node")
    (fixture.repo / ".gitignore").write_text("node_modules/\n")
    (fixture.repo / "package.json").write_text(json.dumps({"name": "app", "dependencies": DEPENDENCIES}))
    run_command("npm", "install", "--no-audit", "--no-fund", cwd=fixture.repo)
    commit_all(fixture.repo)
    run_command("git", "push", "-q", cwd=fixture.repo)
    return fixture


def make_baseline_job(fixture: RepoFixture) -> Job:
    def install_in_new_worktree() -> None:
        path = Path(f"{fixture.repo}.plain/g{next(_counter)}")
        run_command("git", "fetch", "-q", "origin", "main", cwd=fixture.repo)
        run_command("git", "worktree", "add", "-q", "--detach", path, "origin/main", cwd=fixture.repo)
        run_command("npm", "ci", "--no-audit", "--no-fund", "--prefer-offline", cwd=path)

    return install_in_new_worktree


def make_new_job(fixture: RepoFixture) -> Job:
    return lambda: run_command(WTSYNC, "new", f"a{next(_counter)}", cwd=fixture.repo)


def get_install_commands(fixture: RepoFixture) -> list[str]:
    return [step.install_command for step in ecosystems.list_install_steps(fixture.repo, fixture.repo)]


def commit_unrelated_change(checkout: Path) -> None:
    """Edit one source file and add another."""
    number = next(_counter)
    (checkout / get_file_name(number % 300)).write_text(f"edit {number}\n")
    (checkout / f"src/package0/added{number}.txt").write_text("added\n")
    commit_all(checkout)


def commit_input_change(checkout: Path) -> None:
    manifest = json.loads((checkout / "package.json").read_text())
    (checkout / "package.json").write_text(json.dumps(manifest | {"description": str(next(_counter))}))
    commit_all(checkout)


class Scenario(NamedTuple):
    label: str
    target: float | None
    job: Job
    prepare: Job = lambda: None
    """Runs before `job`, once the spares are refilled. They are not refilled in between."""


def list_scenarios(fixture: RepoFixture) -> list[Scenario]:
    """Return the scenarios in the order in which they must run: after the first, the spares are at the base's tip."""
    repo = fixture.repo
    worktree = Path(run_command(WTSYNC, "new", "task", cwd=repo))

    def create_divergence() -> None:
        run_command("git", "merge", "-q", "--ff-only", "main", cwd=worktree)
        commit_unrelated_change(worktree)
        commit_unrelated_change(repo)

    new = make_new_job(fixture)
    return [
        Scenario("new, after an input of the install has changed", 1.1, new, lambda: commit_input_change(repo)),
        Scenario("new, at the spare's commit", 0.05, new),
        Scenario("new, after other files have changed", 0.06, new, lambda: commit_unrelated_change(repo)),
        Scenario("checked merge", 0.15, make_job(WTSYNC, "merge", "task", cwd=repo), create_divergence),
    ]


def measure_scenario(fixture: RepoFixture, scenario: Scenario) -> float:
    fixture.wait_until_idle()
    scenario.prepare()
    run_command("git", "push", "-q", cwd=fixture.repo)
    os.sync()
    return measure_seconds(scenario.job)


def compare_with_install(fixture: RepoFixture) -> None:
    """Time every scenario and their shared baseline in each round. The check is `true`, so that no test is timed."""
    write_user_settings(install=get_install_commands(fixture), check="true")
    scenarios = list_scenarios(fixture)
    baseline = Scenario("baseline", None, make_baseline_job(fixture))
    rounds = [[measure_scenario(fixture, each) for each in (*scenarios, baseline)] for _ in range(ROUND_COUNT)]
    *medians, baseline_median = get_medians(rounds)
    for scenario, median in zip(scenarios, medians, strict=True):
        print_row(scenario.label, median, baseline_median, scenario.target)
    fixture.wait_until_idle()


def measure_includes(fixture: RepoFixture) -> None:
    write_user_settings(spares=0)
    (fixture.repo / ".worktreeinclude").write_text("node_modules/\n")

    def copy_dependencies() -> None:
        run_command("cp", "-a", "node_modules", f"{fixture.repo}.plain/copy{next(_counter)}", cwd=fixture.repo)

    actual, baseline = measure_medians([make_new_job(fixture), copy_dependencies], ROUND_COUNT, fixture.wait_until_idle)
    print_row("new with node_modules in .worktreeinclude / cp -a", actual, baseline, 1.2)


def run_section() -> None:
    fixture = make_project()
    file_count = sum(len(names) for _, _, names in os.walk(fixture.repo / "node_modules"))
    print_heading(f"{file_count:,} files of dependencies, against fetch, worktree add, npm ci")
    compare_with_install(fixture)
    measure_includes(fixture)
    fixture.wait_until_idle()
