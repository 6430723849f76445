"""With real npm, pnpm and uv, a new worktree and the check's result equal a fresh clone with a clean install."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import sample_projects
from support.provisioning import refill_pool, write_user_settings
from support.sandbox import read_files, write_executable, write_file

# Each change is shell code. Each sample project defines the functions that it calls.
UNRELATED_CHANGES = {
    "edit a source file": "echo '# comment' >>src/value.txt",
    "break a source file": "echo invalid >src/value.txt",
    "add a source file": "echo new >src/new.txt",
    "add a source directory": "mkdir src/feature; echo new >src/feature/new.txt",
    "delete a source file": "rm src/value.txt",
    "rename a document": "mv docs/guide.md docs/manual.md",
    "change the mode of a document": "chmod +x docs/guide.md",
}
DEPENDENCY_CHANGES = {
    "upgrade a dependency": "set_dependencies limits-2 && lock",
    "add a dependency": "set_dependencies limits-1 extra-1 && lock",
    "remove a dependency": "set_dependencies && lock",
    "add a dependency without locking": "set_dependencies limits-1 extra-1",
    "corrupt the lock file": 'echo "{[" >"$LOCK_FILE"',
    "delete the lock file": 'rm "$LOCK_FILE"',
    "add a configuration file": "add_configuration",
    "delete a vendored package": "rm vendor/limits-1*",
}
GENERATOR_CHANGES = {
    "extend the schema": "echo phone >>schema/fields.txt",
    "break the schema": "echo address >schema/fields.txt",
    "edit the generator": "echo 'echo more >generated/more' >>tools/generate.sh",
    "break the generator": "echo 'exit 1' >>tools/generate.sh",
    "edit C source": "sed -i.bak s/+/-/ native/sum.c; rm native/*.bak",
    "edit a C header": "echo '#define BASE 7' >native/sum.h",
    "retarget a symlink": "ln -sfn other.txt schema/current",
}
LOOKUP_CHANGES = {
    "add a patch": "echo 'echo two >>generated/patched' >patches/2.sh",
    "delete the patches": "rm -r patches",
    "rename a patch": "mv patches/1.sh patches/1.disabled",
    "add an optional file": "echo local >schema/overrides.txt",
    "delete a flag file": "rm tools/strict",
    "make a hook executable": "chmod +x tools/hook",
    "fill an empty file": "echo x >schema/empty.txt",
}
CONTEXT_CHANGES = {
    "edit an included file": "echo TOKEN=invalid >.env",
    "add an included file": "echo local >.env.local",
    "delete an included file": "rm .env",
    "replace a program on PATH": 'printf "#!/bin/sh\\necho version 2.0\\n" >"$TOOLS/formatter"',
}
CHANGES = UNRELATED_CHANGES | DEPENDENCY_CHANGES | GENERATOR_CHANGES | LOOKUP_CHANGES | CONTEXT_CHANGES
PACKAGE_MANAGERS = ("npm", "pnpm", "uv")
# These record when the install ran, directly or through a hash.
TIMESTAMPED_FILES = re.compile(r"(\.modules\.yaml|\.pnpm-workspace-state.*|uv_cache\.json|/RECORD|\.pyc)$")


def read_normalized_files(root):
    files = {}
    for name, value in read_files(root).items():
        if isinstance(value, str):
            files[name] = value.replace(str(root), "<root>")
        elif not TIMESTAMPED_FILES.search(name):
            files[name] = (value[0].replace(bytes(root), b"<root>"), value[1])
    return files


def run_in_fresh_clone(sandbox, project, branch):
    """Return the files after a clean install, or None if that fails, and whether the check passes."""
    clone = sandbox.home / "wtsync-worktrees" / "clones" / branch
    sandbox.run_git("clone", "-q", "--branch", branch, sandbox.main, clone)
    for included_file in sandbox.main.glob(".env*"):
        shutil.copy2(included_file, clone)
    if sandbox.run_command("sh", "-c", project.install, cwd=clone, expect=None).returncode:
        return None, False
    files = read_normalized_files(clone)
    return files, not sandbox.run_command("sh", "-c", project.check, cwd=clone, expect=None).returncode


def reset_context(sandbox):
    """Undo `CONTEXT_CHANGES`. Unchanged files are not rewritten, since a new mtime would outdate every spare."""
    (sandbox.main / ".env.local").unlink(missing_ok=True)
    if not (sandbox.main / ".env").exists() or (sandbox.main / ".env").read_text() != "TOKEN=valid\n":
        write_file(sandbox.main / ".env", "TOKEN=valid\n")
    if not (sandbox.root / "tools/formatter").exists() or "2.0" in (sandbox.root / "tools/formatter").read_text():
        write_executable(sandbox.root / "tools/formatter", "echo version 1")


def commit_change(sandbox, project, branch, description):
    """Apply the change called `description`, and commit it on the new `branch`."""
    path = sandbox.add_git_worktree(branch)
    variables = {"TOOLS": sandbox.root / "tools", "LOCK_FILE": project.lock_file}
    directory = sandbox.main if description in CONTEXT_CHANGES else path
    sandbox.run_shell(f"{project.shell_functions}\n{CHANGES[description]}", cwd=directory, env=variables)
    sandbox.commit_files({"docs/changes.md": branch}, cwd=path)


def select_changes(manager):
    """Return the changes to try with `manager`. Those that no package manager influences run with a plain script."""
    if manager == "sh":
        return [description for description in CHANGES if description not in DEPENDENCY_CHANGES]
    if os.environ.get("THOROUGH"):
        return list(CHANGES)
    shared_changes = [*DEPENDENCY_CHANGES, "edit a C header"]
    return ["edit a source file", *shared_changes[PACKAGE_MANAGERS.index(manager) :: len(PACKAGE_MANAGERS)]]


def create_project(sandbox, manager):
    sample_projects.use_offline_package_managers(sandbox)
    reset_context(sandbox)
    return sample_projects.create_project(sandbox, manager)


@pytest.mark.parametrize("manager", [*PACKAGE_MANAGERS, "sh"])
def test_installed_files_and_check_result_equal_those_of_a_fresh_clone(sandbox, manager):
    project = create_project(sandbox, manager)
    write_user_settings(sandbox, spares=2)
    check_results = set()
    for index, description in enumerate(select_changes(manager)):
        reset_context(sandbox)
        refill_pool(sandbox)
        spares = sandbox.list_spares()
        branch = f"change{index}"
        commit_change(sandbox, project, branch, description)
        expected_files, should_pass = run_in_fresh_clone(sandbox, project, branch)

        creation = sandbox.run_wtsync("new", f"from-{branch}", "--base", branch, expect=None)
        path = Path(creation.stdout.strip())
        assert (None if creation.returncode else read_normalized_files(path)) == expected_files, description
        if description in UNRELATED_CHANGES:
            assert path in [spare.resolve() for spare in spares], description
        (result,) = sandbox.run_json("merge", branch, "--into", "main", "--dry-run", expect=None)
        assert result["outcome"] == ("would merge" if should_pass else "failed check"), description
        check_results.add(should_pass)
    assert check_results == {True, False}


def test_setup_rebuilds_a_uv_project_from_its_uncommitted_sources(sandbox):
    create_project(sandbox, "uv")
    path = sandbox.create_worktree("a")
    write_file(path / "schema/fields.txt", "uncommitted\n")
    sandbox.run_wtsync("setup", "a")
    assert (path / "generated/client.txt").read_text() == "get_uncommitted\n"
