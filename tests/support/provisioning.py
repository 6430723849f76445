"""Helpers for tests of provisioning and spares, which avoid the waits that are not the subject of those tests."""

import json
import os
import shlex
import sys
from unittest import mock

from support.sandbox import read_lines, write_executable, write_file

LOG_INSTALL = 'echo "$PWD" >>"$TMPDIR/installs"'
"""Shell code that records an install, for `list_installs`."""

# Omits the low priority, at which a job can starve on a busy machine, and the
# one-second pause after a spare's checkout, which only makes a later `git status` faster.
_DISABLE_WAITS = """
from wtsync import background
from wtsync.spares import builder

assert background._lower_priority and builder.sleep_for
background._lower_priority = builder.sleep_for = lambda *_: None
"""
# Runs `wtsync ARGUMENTS...`.
_FAST_MAINTENANCE = f"""
import sys
from wtsync import __main__
{_DISABLE_WAITS}
del sys.argv[0]
__main__.main()
"""


def write_user_settings(sandbox, **worktree):
    """Write the user's own settings, whose commands need no `wtsync trust`."""
    write_file(sandbox.home / ".wtsync/settings.json", json.dumps({"worktree": worktree}))


def enable_fast_background_jobs(sandbox, delay_seconds=0):
    """Let commands start maintenance jobs, which run after `delay_seconds` and at normal priority."""
    # The arguments are: -n 19 PYTHON -I -m wtsync hook maintenance ...
    script = f'sleep {delay_seconds}; shift 5; exec {shlex.join(_get_fast_maintenance_argv(sandbox))} "$@"'
    write_executable(sandbox.root / "launcher/nice", script)
    sandbox.env["PATH"] = f"{sandbox.root}/launcher:{sandbox.env['PATH']}"


def refill_pool(sandbox, repo=None, **options):
    """Build the spares of `repo` in the foreground, and return the job's result."""
    repo = repo or sandbox.main
    write_file(repo / ".git/wtsync/refill-requested", "")
    return sandbox.run_wtsync("hook", "maintenance", repo, setup_code=_DISABLE_WAITS, **options)


def build_spare(sandbox, **settings):
    """Configure a pool of one spare with `settings`, and return its path."""
    write_user_settings(sandbox, spares=1, **settings)
    refill_pool(sandbox)
    (spare,) = sandbox.list_spares()
    return spare


def list_installs(sandbox):
    """Return the directory of each install that has run `LOG_INSTALL`."""
    return read_lines(sandbox.tmp / "installs")


def get_suggested_command(sandbox, key):
    """Return the `wtsync set KEY` command that `wtsync install` prints, or None."""
    lines = sandbox.run_wtsync("install").stderr.splitlines()
    return next((line for line in lines if f"wtsync set {key}" in line), None)


def use_sandbox_environment(sandbox, **variables):
    """Return a context manager in which library calls see only the environment of `sandbox`, plus `variables`."""
    return mock.patch.dict(os.environ, sandbox.env | variables, clear=True)


def _get_fast_maintenance_argv(sandbox):
    script = sandbox.root / "fast_maintenance.py"
    if not script.exists():
        write_file(script, _FAST_MAINTENANCE)
    return [sys.executable, "-I", str(script)]
