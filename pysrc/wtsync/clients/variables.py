"""The environment variables that a client sets. Most commands need only these, and so load no `Client`."""

from typing import NamedTuple

from wtsync.clients.hook_spec import PROJECT_VARIABLE


class EnvironmentVariables(NamedTuple):
    """The names of the variables that a client sets."""

    session: str = ""
    pid: str = ""
    project: str = ""
    """The directory in which the session started. It is set for hooks only."""


DEFAULT_CLIENT_VARIABLES = EnvironmentVariables("CLAUDE_CODE_SESSION_ID", "CLAUDE_PID", PROJECT_VARIABLE)
