"""Differential tests: bash must start Python for each command in which the validator finds work to save."""

import itertools
import os
import random
from unittest import mock

import pytest

from support import agent
from support.sandbox import PROJECT_ROOT
from wtsync.shell.interpreter import analyze_command
from wtsync.shell.programs.table import PROGRAMS
from wtsync.undo import scopes, snapshots

THOROUGH = bool(os.environ.get("THOROUGH"))
PREFILTER = f"""
source {PROJECT_ROOT}/lib/base/hook.sh
start_hook '' claude-code
call_cwd=$1 call_session_dir=$1/absent assignment_rule=marker assignment_worktrees=("$1")
require base/project guard/prefilter/{{read-only,scan-arguments,data-loss,program-loss,git-loss,rare-tokens}}
needs_python() {{
  if is_confined_to_worktree && [[ $read_only_is_proven ]]; then return 1; fi
  set -f
  may_be_destructive "$call_command" && may_discard_changes "$call_command" "$call_cwd"
}}
cd "$1"
while IFS= read -r -d '' call_command; do
  if (needs_python); then echo start; else echo skip; fi
done
allow_call
"""
# Every existing path here has uncommitted content.
ARGUMENTS = [
    "README.md",
    "loose.txt README.md",
    "-f loose.txt README.md",
    "-i s/a/b/ README.md",
    "-Ei.bak s/a/b/ README.md",
    "-pi -e 1 README.md",
    "-i inplace 1 README.md",
    "-rf notes",
    "of=README.md",
    "--hard",
    "HEAD~",
    "--abort",
    "--skip",
    ". -delete",
    "'git reset --hard'",
    "rm README.md",
    "'*** Delete File: README.md'",
    "",
]
PREFIXES = ["", "cd src; ", "true && ", "X=1 ", "env ", "sudo ", "time ", "command ", "! ", "\\", "echo x | xargs "]
# Each @ is replaced by a command.
WRAPPERS = [
    *("@", "@", "@", "(@)", 'echo "$(@)"', "if true; then @; fi", "for a in 1 2; do @; cd src; done"),
    *("cd {main}/src; @", 'sh -c "@"', "v=-i; @", "v=-delete; @"),
]
SUFFIXES = ["", "", "; echo done", " 2>&1", " >loose.txt", " 2>'.env'", " &>loose.txt", " >/dev/null", " >$PWD/.env"]
OPERANDS = ["README.md", "app.js", "'loose.txt'", "absent", "-f", "../.env", "n*", "$PWD/.env", "-t notes", "notes/"]
OPERANDS += ["$v", '"$v" -type f', "src"]

# The branch `other` has files that the current branch lacks.
BRANCHES_SCRIPT = """
mkdir d; echo 1 >a; echo 1 >b; echo 1 >d/a; echo ignored >.gitignore; git add .; git commit -qm base
git switch -qc other; mkdir e; echo 1 >e/f; echo 1 >ignored; git add -f e ignored; git commit -qm other; git switch -q -
"""
CHANGES = [
    *("echo 2 >a", "echo 2 >d/a", "rm -f b", "git rm -qf --ignore-unmatch b", "echo 2 >ignored", "echo 2 >e"),
    *("echo 2 >new", "echo 3 >a; git add a", "echo 4 >a; git add a; echo 5 >a", "true"),
    "git update-index --assume-unchanged .gitignore; echo c >>.gitignore",
]
QUERIED_PROGRAMS = [
    *("git checkout", "git checkout --", "git checkout -b topic", "git switch", "git restore", "git restore --staged"),
    *("git reset HEAD", "git checkout --theirs", "cp a", "cp -r d", "mv d/a"),
]
GIT_OPERANDS = ["a", "b", "d", "d/", "d/a", ".", "other", "other", "HEAD", "new", "-f", "--hard", "'*'", "../a"]


def list_skipped_commands(sandbox, commands):
    """Return the `commands` that bash would not pass to Python."""
    stdin = "".join(f"{command}\0" for command in commands)
    decisions = sandbox.run_shell(PREFILTER, sandbox.main, stdin=stdin).split()
    return [command for command, decision in zip(commands, decisions, strict=True) if decision == "skip"]


def list_discards(sandbox, command):
    effects = analyze_command(command, str(sandbox.main), sandbox.env | {"PWD": str(sandbox.main)})
    discards = [scopes.parse_discard_effect(path, detail) for kind, path, detail in effects if kind == "discard"]
    return scopes.group_by_checkout(sandbox.main / ".git", discards).get(sandbox.main, [])


def needs_snapshot(sandbox, operations):
    context = scopes.CommandContext(sandbox.main / ".git", str(sandbox.main), "s1", "", "test")
    with mock.patch.dict(os.environ, sandbox.env, clear=True):
        return any(snapshots.create_snapshots(context, sandbox.main, [operation.scope for operation in operations]))


def list_missed_commands(sandbox, commands):
    """Return the number of `commands` that may lose work, and those for which bash would skip a snapshot."""
    destructive = [command for command in commands if list_discards(sandbox, command)]
    skipped = list_skipped_commands(sandbox, destructive)
    missed = [command for command in skipped if needs_snapshot(sandbox, list_discards(sandbox, command))]
    return len(destructive), missed


def list_program_names():
    return [name for key in PROGRAMS for name in key.split(",")]


def test_bash_recognises_every_destructive_program_in_the_validators_table(sandbox):
    agent.make_changes(sandbox, sandbox.main)
    commands = [" ".join(words) for words in itertools.product(list_program_names(), ARGUMENTS)]
    destructive_count, missed = list_missed_commands(sandbox, commands)
    assert destructive_count > 300
    assert missed == []


@pytest.mark.parametrize("seed", range(20 if THOROUGH else 2))
def test_bash_recognises_random_combinations(sandbox, seed):
    agent.make_changes(sandbox, sandbox.main)
    rng = random.Random(seed)
    programs = ["rm", "'rm'", "/bin/rm -rf", "cp", "mv", "tee", "sed -i d", "echo", "find", "git -C . restore"]
    programs += ["git mv -f", "mv loose.txt absent; rm", "sed d", "awk 1", "find . -exec", "xargs"]
    programs += [f"git {name}" for name in ("rm -f", "reset", "checkout", "checkout -b x", "switch -C x", "clean")]
    commands = []
    for _ in range(600):
        operands = " ".join(rng.choices(OPERANDS, k=rng.randint(0, 2)))
        command = f"{rng.choice(PREFIXES)}{rng.choice(programs)} {operands}{rng.choice(SUFFIXES)}"
        commands.append(rng.choice(WRAPPERS).format(main=sandbox.main).replace("@", command))
    destructive_count, missed = list_missed_commands(sandbox, commands)
    assert destructive_count > 200
    assert missed == []


@pytest.mark.parametrize("seed", range(40 if THOROUGH else 3))
def test_bash_asks_git_about_the_same_files_as_the_validator(sandbox, seed):
    sandbox.run_shell(BRANCHES_SCRIPT, cwd=sandbox.main)
    rng = random.Random(seed)
    sandbox.run_shell("\n".join(rng.sample(CHANGES, k=3)), cwd=sandbox.main)
    commands = []
    for _ in range(60):
        operands = " ".join(rng.choices(GIT_OPERANDS, k=rng.choice([1, 1, 2])))
        prefix = rng.choice(["", "", "", "git add .; ", "git reset; ", f"cd {sandbox.main}/d; "])
        commands.append(f"{prefix}{rng.choice(QUERIED_PROGRAMS)} {operands}")
    destructive_count, missed = list_missed_commands(sandbox, commands)
    assert destructive_count > 30
    assert missed == []


def test_common_harmless_commands_do_not_start_python(sandbox):
    agent.make_changes(sandbox, sandbox.main)
    commands = [
        "npm test 2>&1 | tail -20",
        "npm run clean && npm install",
        "git commit -m 'reset the cache'",
        "git checkout -b topic",
        "sed -n 1,20p README.md",
        "sed -i s/a/b/ src/clean.js",
        "make >/dev/null",
        "make >/tmp/build.log 2>&1",
        "cat >new.txt <<'EOF'\nrm -rf . => x\nEOF",
        "echo more >>README.md",
        "sed -i '' s/a/b/ src/clean.js",
        "cp loose.txt src/clean.js && cp loose.txt src && mv loose.txt moved.txt",
        "git checkout main && git restore src/clean.js",
        "gh pr merge --delete-branch && docker run --rm image",
        f"cd {sandbox.main}/src && cat >README.md",
    ]
    assert list_skipped_commands(sandbox, commands) == commands
