"""Usage: fork_client.py SOCKET ARGUMENT...

Has the fork server at SOCKET run wtsync with this process's streams, working directory and environment.
"""

import _socket  # importing `socket` would take longer than the request
import marshal
import os
import struct
import sys


def request_fork(socket_path, arguments, cwd, env, descriptors, setup_code=""):
    """Run `setup_code` and then wtsync, with `descriptors` as its stdin, stdout and stderr. Return its exit code."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.connect(socket_path)
        rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("3i", *descriptors))
        connection.sendmsg([b"\0"], [rights])
        connection.sendall(marshal.dumps((arguments, cwd, env, setup_code)))
        connection.shutdown(_socket.SHUT_WR)
        return int(connection.recv(16))
    finally:
        connection.close()


if __name__ == "__main__":
    sys.exit(request_fork(sys.argv[1], sys.argv[2:], os.getcwd(), dict(os.environ), [0, 1, 2]))
