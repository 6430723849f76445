"""A faster Sandbox, for tests that are not about wtsync's startup or its background job."""

import os
import shlex
import subprocess
import sys
from tempfile import TemporaryFile

from support import fork_client, fork_server
from support.sandbox import PROJECT_ROOT, Sandbox, check_result, write_executable


class ForkingSandbox(Sandbox):
    """Runs wtsync through the fork server. Commands start no maintenance job until `enable_maintenance` is called."""

    def __init__(self, root):
        super().__init__(root)
        self.env |= self.build_env_without_maintenance()
        self._socket = fork_server.start_server()
        client_argv = [sys.executable, "-I", "-S", fork_client.__file__, self._socket]
        self._client = write_executable(self.root / "fork-client/wtsync", f'exec {shlex.join(client_argv)} "$@"')

    def enable_maintenance(self):
        (self.root / "no-maintenance/nice").unlink()

    def run_wtsync(self, *args, cwd=None, env=None, stdin="", expect=0, setup_code=""):
        full_env = self.env | {key: str(value) for key, value in (env or {}).items()}
        arguments = list(map(str, args))
        with TemporaryFile() as input_file, TemporaryFile("a+b") as output_file, TemporaryFile("a+b") as error_file:
            os.pwrite(input_file.fileno(), os.fsencode(stdin), 0)
            descriptors = [input_file.fileno(), output_file.fileno(), error_file.fileno()]
            directory = str(cwd or self.main)
            exit_code = fork_client.request_fork(self._socket, arguments, directory, full_env, descriptors, setup_code)
            stdout, stderr = _read_text(output_file), _read_text(error_file)
        return check_result(subprocess.CompletedProcess(["wtsync", *args], exit_code, stdout, stderr), expect)

    def run_hook(self, command, payload, cwd=None, env=None):
        """Run a hook. One of the project's own scripts finds the fork client as `wtsync` on PATH."""
        if command.startswith(f"bash '{PROJECT_ROOT}/bin/"):
            env = {"PATH": f"{self._client.parent}:{self.env['PATH']}"} | (env or {})
        return super().run_hook(command, payload, cwd, env)


def _read_text(file):
    file.seek(0)
    return os.fsdecode(file.read()).replace("\r\n", "\n")
