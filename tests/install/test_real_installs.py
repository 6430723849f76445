"""wtsync works when it is installed outside its checkout, with pipx, uv or install.sh."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.sandbox import NOBODY_UID, VENV_BIN, Sandbox, write_executable, write_file

SYSTEM_PATH = "/usr/bin:/bin"
DOCTOR_SUCCESS = "Bash in a worktree: a write outside the worktree was blocked"
FAST_PIP_ENV = {"PIP_COMPILE": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}


@pytest.mark.parametrize(
    ("installer", "source"), [("pipx install", "git"), ("uv tool install", "git"), ("uv tool install", "wheel")]
)
def test_package_from_a_tool_installer_installs_a_working_guard(sandbox, source_repo, registry_env, installer, source):
    package = f"git+{source_repo.as_uri()}"
    if source == "wheel":
        sandbox.run_command(VENV_BIN / "uv", "build", "--wheel", "-o", sandbox.tmp, source_repo, env=registry_env)
        (package,) = sandbox.tmp.glob("*.whl")
    sandbox.run_command(*installer.split(), package, env=registry_env | FAST_PIP_ENV)
    shutil.rmtree(source_repo)
    env = {"PATH": f"{sandbox.home}/.local/bin:{SYSTEM_PATH}"}
    sandbox.run_shell("wtsync install && wtsync shell-init fish && wtsync new a", env=env)
    assert DOCTOR_SUCCESS in sandbox.run_shell("wtsync doctor", env=env)
    assert (sandbox.main / ".claude/skills/exec/SKILL.md").exists()


@pytest.mark.parametrize("has_uv", [False, True], ids=["pip", "uv"])
def test_install_sh_installs_and_upgrades_as_an_unprivileged_user(source_repo, registry_env, has_uv):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root:
        sandbox = Sandbox(Path(root))
        checkout = shutil.copytree(source_repo, sandbox.home / "wt sync")
        (sandbox.root / "tools").mkdir()
        if has_uv:
            shutil.copy(VENV_BIN / "uv", sandbox.root / "tools")
        env = sandbox.env | registry_env | FAST_PIP_ENV
        env |= {"PATH": f"{root}/tools:{SYSTEM_PATH}", "XDG_CACHE_HOME": f"{root}/cache"}
        user_options = {}
        if os.geteuid() == 0:
            user_options = {"user": NOBODY_UID, "group": NOBODY_UID, "extra_groups": []}
            sandbox.run_command("chown", "-R", f"{NOBODY_UID}:{NOBODY_UID}", root)

        def run_unprivileged(*argv):
            result = subprocess.run(argv, cwd=checkout, env=env, capture_output=True, text=True, **user_options)
            assert result.returncode == 0, result.stdout + result.stderr
            return result

        assert "shell profile" in run_unprivileged("./install.sh", "../app").stderr
        script = checkout / "bin/pre-tool.sh"
        write_file(script, script.read_text() + "# a later release\n")
        run_unprivileged("./install.sh", "../app")
        assert (sandbox.main / ".claude/hooks/pre-tool.sh").read_text().endswith("# a later release\n")
        assert DOCTOR_SUCCESS in run_unprivileged(sandbox.home / ".local/bin/wtsync", "doctor", "../app").stdout


@pytest.mark.parametrize(
    ("program", "script", "requirement"),
    [("git", "echo git version 2.30.1", "git 2.39 or newer"), ("python3", "exit 1", "Python 3.10 or newer")],
)
def test_install_sh_names_the_required_version(sandbox, source_repo, shell, program, script, requirement):
    tools = sandbox.root / "tools"
    write_executable(tools / program, script)
    for name in {"bash", "dirname", "git"} - {program}:
        (tools / name).symlink_to(shutil.which(name))
    argv = [str(source_repo / "install.sh"), str(sandbox.main)]
    result = shell.run("env", "-i", f"HOME={sandbox.home}", f"PATH={tools}", *argv)
    assert result.returncode == 1
    assert requirement in result.stderr
