import functools
import gc
import os
import re
import shutil
import signal
import subprocess
import sysconfig
import tempfile
import venv
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support.sandbox", "support.trash")

from support.forking_sandbox import ForkingSandbox  # noqa: E402
from support.sandbox import PROJECT_ROOT, WTSYNC, Sandbox  # noqa: E402

FIRST_RELEASE = "45908d1"
SECOND_RELEASE = "9385333"
THIRD_RELEASE = "b9f5ef3"
RELEASE_0_4_1 = "8e1b97c"

# The guard treats all of /tmp as scratch space, which would hide violations from the tests.
os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/var/tmp")

# A run in the background inherits these as ignored, and would pass that on to the commands under test.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_collection_finish():
    gc.freeze()  # or each full collection traverses thousands of test items


@pytest.fixture
def sandbox(request, tmp_path_factory):
    sandbox_class = Sandbox if request.node.get_closest_marker("real_startup") else ForkingSandbox
    # A short name, because Claude Code's sandbox puts sockets in TMPDIR.
    return sandbox_class(tmp_path_factory.mktemp("w"))


@pytest.fixture
def git_worktree(sandbox):
    return sandbox.add_git_worktree("feat")


@pytest.fixture
def worktree(sandbox):
    """A worktree named "a" that wtsync created."""
    return sandbox.create_worktree("a")


@pytest.fixture
def run_unprivileged(sandbox):
    """A function that runs wtsync without root's access to other users' files."""
    if os.geteuid() or not shutil.which("setpriv"):
        pytest.skip("only root, on Linux, can create files that another user owns")
    return functools.partial(sandbox.run_command, "setpriv", "--bounding-set=-all", "--inh-caps=-all", WTSYNC)


@pytest.fixture
def other_filesystem(sandbox):
    """A directory on a second file system."""
    if not os.path.isdir("/dev/shm"):
        pytest.skip("needs a second file system at /dev/shm")
    with tempfile.TemporaryDirectory(dir="/dev/shm", ignore_cleanup_errors=True) as directory:
        assert os.stat(directory).st_dev != sandbox.root.stat().st_dev
        yield Path(directory)
        sandbox.wait_for_maintenance()


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    return install_release(FIRST_RELEASE, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def second_release(tmp_path_factory):
    return install_release(SECOND_RELEASE, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def third_release(tmp_path_factory):
    return install_release(THIRD_RELEASE, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def release_0_4_1(tmp_path_factory):
    return install_release(RELEASE_0_4_1, tmp_path_factory.mktemp("release"))


def install_release(commit, home):
    """Install the release at `commit` into a virtualenv under `home`, and return the argv that runs it."""
    archive = ["git", "-c", "safe.directory=*", "-C", PROJECT_ROOT, "archive", commit]
    subprocess.run(["tar", "-x", "-C", home], input=subprocess.check_output(archive), check=True)
    venv.create(home / "venv", symlinks=True)
    (site_packages,) = home.glob("venv/lib/*/site-packages")
    (site_packages / "release.pth").write_text(f"{home}/pysrc\n{sysconfig.get_path('purelib')}\n")
    return [home / "venv/bin/python", "-I", "-m", "wtsync"]


@pytest.fixture
def source_repo(sandbox):
    """The project as a user gets it: a git repository of its files, outside the checkout."""
    listing = sandbox.run_git("-c", "safe.directory=*", "ls-files", "-coz", "--exclude-standard", cwd=PROJECT_ROOT)
    copy = sandbox.root / "wtsync source"
    for name in listing.split("\0"):
        if (PROJECT_ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT_ROOT / name, copy / name)
    sandbox.run_git("init", "-q", cwd=copy)
    sandbox.commit_files({}, cwd=copy)
    return copy


@pytest.fixture
def registry_env(tmp_path_factory):
    """The variables that package managers need to reach their index, and one cache for the run."""
    name_pattern = re.compile(r"PIP_|UV_|SSL_CERT|.*_CA_BUNDLE|(HTTPS?|NO)_PROXY", re.IGNORECASE)
    cache = {"XDG_CACHE_HOME": tmp_path_factory.getbasetemp() / "cache"}
    return {name: value for name, value in os.environ.items() if name_pattern.match(name)} | cache
