"""`wtsync lint` on three copies, against `diff -rq` on both mirrors."""

import shutil
from pathlib import Path

from bench.harness import (
    WTSYNC,
    commit_all,
    make_job,
    make_repo,
    measure_medians,
    print_heading,
    print_row,
    start_cli,
)

SOURCE = "templates/hooks"


def measure_mirrored_repo(repo: Path) -> tuple[float, float]:
    """Create two mirrors in `repo`, and return the seconds that lint takes and its time budget."""
    for mirror in ("hooks", ".claude/hooks"):
        shutil.copytree(repo / SOURCE, repo / mirror)
    commit_all(repo)
    diff = make_job("sh", "-c", f"diff -rq {SOURCE} hooks && diff -rq {SOURCE} .claude/hooks", cwd=repo)
    actual, baseline, start = measure_medians([make_job(WTSYNC, "lint", cwd=repo), diff, start_cli], 5)
    return actual, 1.5 * baseline + start


def add_sourced_helper(repo: Path) -> Path:
    for script in (repo / SOURCE).rglob("*.sh"):
        script.write_text('source "${0%/*}/../helper.sh"\n' + script.read_text())
    (repo / SOURCE / "helper.sh").write_text(":\n")
    return repo


def run_section() -> None:
    print_heading("Lint, against 1.5 x diff -rq + CLI startup")
    actual, allowance = measure_mirrored_repo(add_sourced_helper(make_repo("lint-helper", 50, SOURCE, ".sh")))
    print_row("3 copies of 50 scripts that source a helper", actual, allowance)
    actual, allowance = measure_mirrored_repo(make_repo("lint-text", 2000, SOURCE))
    print_row("3 copies of 2,000 text files", actual, allowance)
    actual, allowance = measure_mirrored_repo(make_repo("lint-shell", 2000, SOURCE, ".sh"))
    print_row("3 copies of 2,000 distinct scripts", actual, allowance)
