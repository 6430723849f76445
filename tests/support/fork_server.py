"""Runs wtsync commands in forks of one interpreter, which saves each command the time to start Python and import.

A fork is a real process with its own environment, working directory and exit status. Only its parent, its command line
and its resource limits differ from those of the installed command.
"""

import atexit
import functools
import gc
import importlib
import marshal
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

TIMEOUT_SECONDS = 300


@functools.cache
def start_server():
    """Start the server, which runs until this process exits, and return the path of its socket."""
    directory = tempfile.TemporaryDirectory(dir="/tmp")  # the path of a socket must be short
    socket_path = str(Path(directory.name, "socket"))
    with socket.create_server(socket_path, family=socket.AF_UNIX) as listener:
        argv = [sys.executable, "-I", __file__, str(listener.fileno())]
        server = subprocess.Popen(
            argv, cwd="/", env={"LANG": "C.UTF-8"}, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]
        )
    atexit.register(directory.cleanup)
    atexit.register(server.communicate)
    return socket_path


def _serve_requests(listener):
    """Handle each connection in a fork, until stdin is closed."""
    for package_name in ("wtsync.cli", "wtsync.hooks"):
        for module in pkgutil.iter_modules(importlib.import_module(package_name).__path__):
            importlib.import_module(f"{package_name}.{module.name}")
    for module_name in ("psutil", "sh", "wtsync.__main__"):  # last, because it makes later imports lazy
        importlib.import_module(module_name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        connection, _ = listener.accept()
        with connection:
            if not os.fork():
                listener.close()
                _handle_request(connection)
                os._exit(0)


def _handle_request(connection):
    """Run the requested command in another fork, and reply with its exit code."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, descriptors, _, _ = socket.recv_fds(connection, 1, 3)
    with connection.makefile("rb") as stream:
        request = marshal.loads(stream.read())
    pid = os.fork()
    if not pid:
        connection.close()
        os._exit(_run_command(descriptors, *request))
    connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _run_command(descriptors, arguments, cwd, env, setup_code):
    """Set up the fork like a new process, run wtsync in it, and return the exit code."""
    for standard_descriptor, descriptor in enumerate(descriptors):
        os.dup2(descriptor, standard_descriptor)
        os.close(descriptor)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["wtsync", *arguments]
    signal.alarm(TIMEOUT_SECONDS)
    try:
        os.chdir(cwd)
        exec(setup_code, {})
        sys.modules["wtsync.__main__"].main()
    except SystemExit as exit_request:
        return exit_request.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


if __name__ == "__main__":
    _serve_requests(socket.socket(fileno=int(sys.argv[1])))
