"""Each command, against the git commands that it replaces, with and without the start of a Python CLI."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench.harness import (
    WTSYNC,
    get_medians,
    make_job,
    measure_medians,
    measure_seconds,
    print_heading,
    print_row,
    run_command,
    start_cli,
)
from bench.repository import RepoFixture, commit_new_file, write_new_file, write_user_settings

LISTED_WORKTREE_COUNT = 20
_DIFF_WORKTREES_SCRIPT = """
for name in g0 g1; do
    index=$(git -C "$PLAIN/$name" rev-parse --absolute-git-dir)/index
    cp -p "$index" "$index.copy"
    trees="$trees $(export GIT_INDEX_FILE="$index.copy"; cd "$PLAIN/$name"; git add -A; git write-tree)"
done
git diff $trees
"""
_PEAK_MEMORY_PROBE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""


class CommandBenchmark:
    """Each round uses one of wtsync's worktrees `aN`, and the plain git worktree `gN` in the directory $PLAIN."""

    def __init__(self, file_count: int, worktree_count: int, pass_count: int, target: float) -> None:
        """A command that can be repeated runs `pass_count` times in each worktree."""
        self.fixture = RepoFixture(file_count)
        self.repo = self.fixture.repo
        self.plain_directory = Path(f"{self.repo}.plain")
        self.worktree_count = worktree_count
        self.pass_count = pass_count
        self.target = target
        self.checkouts: dict[str, Path] = {}
        print_heading(f"Commands on {file_count:,} files, against git + CLI startup", last_column="/ git alone")

    def compare(
        self,
        command: str,
        git_script: str,
        target: float | None = None,
        prepare: Callable[[str], object] = lambda _: None,
        pass_count: int = 1,
    ) -> None:
        """Print the time of the wtsync `command` and of `git_script`, in `pass_count` rounds for each worktree.

        Both can use the worktree's number as $N. Before each, `prepare` is called with the name of its worktree.
        """

        def measure_command(name: str, *argv: str | Path) -> float:
            prepare(name)
            self.fixture.wait_until_idle()
            return measure_seconds(make_job(*argv, cwd=self.repo))

        rounds = []
        for number in list(range(self.worktree_count)) * pass_count:
            wtsync_argv = (WTSYNC, *command.replace("$N", str(number)).split())
            git_argv = ("sh", "-ec", f"N={number} PLAIN=$1; {git_script}", "-", self.plain_directory)
            times = [measure_command(f"a{number}", *wtsync_argv), measure_command(f"g{number}", *git_argv)]
            self.fixture.wait_until_idle()
            rounds.append([*times, measure_seconds(start_cli)])
        actual, git, start = get_medians(rounds)
        print_row(command.replace("$N", ""), actual, git + start, target, last_column=f"{actual / git:.2f}")

    def add_commit(self, name: str) -> None:
        commit_new_file(self.checkouts[name])

    def measure_work_cycle(self) -> None:
        """Create, inspect and update the worktrees, each of which gets one commit."""
        self.compare(
            "new a$N", 'git fetch -q origin main; git worktree add -q -b "g$N" "$PLAIN/g$N" origin/main', self.target
        )
        for number in range(self.worktree_count):
            self.checkouts[f"a{number}"] = Path(run_command(WTSYNC, "path", f"a{number}", cwd=self.repo))
            self.checkouts[f"g{number}"] = self.plain_directory / f"g{number}"
        time.sleep(1.1)  # git rereads every file that is as new as the index
        for name in self.checkouts:
            self.add_commit(name)
        # `git diff` omits the untracked files, which `wtsync diff` includes.
        diff_script = 'cd "$PLAIN/g$N"; git ls-files --others --exclude-standard; git diff --merge-base origin/main'
        self.compare("diff a$N", diff_script, self.target, pass_count=self.pass_count)
        update_script = 'git fetch -q origin main; git -C "$PLAIN/g$N" rebase -q origin/main'
        self.compare("update a$N", update_script, self.target, lambda _: self.fixture.advance_origin(), self.pass_count)
        run_command("git", "pull", "-q", cwd=self.repo)

    def measure_list(self) -> None:
        """Time `list`, with uncommitted files in a quarter of the worktrees."""
        paths = [self.repo, *self.checkouts.values()]
        for checkout in paths[1::4]:
            write_new_file(checkout)
        loop = make_job("sh", "-c", 'for d; do git -C "$d" status --porcelain; done', "-", *paths)
        time.sleep(1.1)
        jobs = [make_job(WTSYNC, "list", cwd=self.repo), loop, start_cli]
        actual, git, start = measure_medians(jobs, self.worktree_count, self.fixture.wait_until_idle)
        print_row(f"list of {len(self.checkouts)}", actual, git + start, 1, last_column=f"{actual / git:.2f}")
        for checkout in paths[1::4]:
            run_command("git", "clean", "-qf", cwd=checkout)

    def measure_merge_and_removal(self) -> None:
        # Like `git pull`, wtsync first fast-forwards the target to its upstream.
        merge_script = 'git pull -q --ff-only; git merge -q --no-edit "g$N"'
        self.compare("merge a$N", merge_script, self.target, self.add_commit, self.pass_count)
        self.compare("remove a$N", 'git worktree remove "$PLAIN/g$N"; git branch -qD "g$N"', self.target)

    def measure_other_commands(self) -> None:
        """Restore the removed worktrees, and time the remaining commands on them."""
        self.compare("restore a$N", 'git worktree add -q -b "g$N" "$PLAIN/g$N"')
        self.compare("path a$N", "git worktree list")
        self.compare("diff a0 a1", _DIFF_WORKTREES_SCRIPT)

        def add_file(name: str) -> None:
            write_new_file(self.checkouts[name])

        def merge_new_file(_: str) -> None:
            add_file("a0")
            run_command(WTSYNC, "merge", "a0", "--commit", cwd=self.repo)

        commit_script = 'git fetch -q origin main; git -C "$PLAIN/g$N" add -A; git -C "$PLAIN/g$N" commit -qm Change'
        self.compare("push a$N --commit", f"{commit_script}; git push -qu origin g$N", prepare=add_file)
        self.compare("merge a$N --commit", f"{commit_script}; git merge -q --no-edit g$N", prepare=add_file)
        self.compare("undo", "git fetch -q origin main; git reset -q --keep HEAD^", prepare=merge_new_file)

    def measure_creation_from_spare(self) -> None:
        write_user_settings(spares=1)
        run_command(WTSYNC, "new", "first", cwd=self.repo)
        self.compare(
            "new from-spare$N", 'git fetch -q origin main; git worktree add -qd "$PLAIN/s$N" origin/main', 1 / 3
        )
        write_user_settings(spares=0)

    def measure_memory(self) -> None:
        print_heading("Peak memory of the largest process, against 100 MB")
        for command in ("new m", "list", "merge m", "remove m", f"hook maintenance {self.repo}", "restore m"):
            peak = run_command(sys.executable, "-c", _PEAK_MEMORY_PROBE, WTSYNC, *command.split(), cwd=self.repo)
            print_row(command.removesuffix(f" {self.repo}"), float(peak), 100, 1, "MB")


def run_small_section() -> None:
    benchmark = CommandBenchmark(300, worktree_count=LISTED_WORKTREE_COUNT // 2, pass_count=2, target=1.5)
    benchmark.measure_work_cycle()
    benchmark.measure_list()
    benchmark.measure_merge_and_removal()
    benchmark.measure_other_commands()
    benchmark.fixture.wait_until_idle()


def run_large_section() -> None:
    benchmark = CommandBenchmark(30_000, worktree_count=3, pass_count=3, target=1.2)
    benchmark.measure_work_cycle()
    benchmark.measure_list()
    benchmark.measure_merge_and_removal()
    benchmark.measure_creation_from_spare()
    benchmark.measure_memory()
    benchmark.fixture.wait_until_idle()
