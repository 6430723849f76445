"""Programs that take sources and a destination: cp, install, mv, ln, rsync, scp and ditto."""

import os
import re

from wtsync.shell.effects import ANY_DEPTH, UNKNOWN
from wtsync.shell.programs import writers
from wtsync.shell.programs.call import Call

_REMOTE_PREFIX = r"[^/]*:"  # the start of host:path


def simulate_cp(call: Call) -> None:
    if call.name == "install" and call.has_argument("-d --directory"):
        writers.simulate_mkdir(call)
        return
    replaces_entry = call.name == "install" or call.has_argument("--remove-destination -s -l")
    for _, destination in _list_transfers(call):
        if call.name == "cp":
            call.record_overwrite(destination, follow_symlinks=not replaces_entry)
        call.record_effect("entry" if replaces_entry else "write", destination)


def simulate_ditto(call: Call) -> None:
    """Interpret `ditto`, which merges the contents of its sources into the destination."""
    if len(call.paths) > 1:
        call.record_effect("write", call.paths[-1])


def simulate_mv(call: Call) -> None:
    for source, destination in _list_transfers(call):
        call.record_overwrite(destination, follow_symlinks=False)
        call.record_effect("entry", destination)
        call.effects.track_move(call.state.make_absolute(source), call.state.make_absolute(destination))
        writers.record_removal(call, "tree", source)


def simulate_ln(call: Call) -> None:
    if len(call.operands) == 1 and not call.has_option("-t --target-directory"):
        call.operands.append(".")
    for source, destination in _list_transfers(call):
        if call.has_option("-f --force"):
            call.record_overwrite(destination, follow_symlinks=False)
        call.record_effect("entry", destination)
        if call.has_argument("-s --symbolic"):
            target = source
            if call.has_argument("-r --relative"):
                target = call.state.make_absolute(source)
            call.effects.track_symlink(call.state.make_absolute(destination), target)


def simulate_rsync(call: Call) -> None:
    if not call.paths:
        return
    *sources, destination = call.paths
    if re.match(_REMOTE_PREFIX, destination):
        return
    if call.name == "rsync":
        call.record_overwrite(destination)
    for source in sources:
        if not _is_directory_operand(call, destination):
            call.record_effect("entry", destination)
        elif source.endswith("/"):  # copies the directory's contents, not the directory
            call.record_effect("write", os.path.join(destination, ""))
        else:
            call.record_effect("write", os.path.join(destination, _get_basename(source)))
        if call.has_argument("--remove-source-files"):
            call.record_effect("tree", source)


def _list_transfers(call: Call) -> list[tuple[str, str]]:
    """Return each source of `call` with its final path."""
    paths = call.paths + call.get_values("-t --target-directory")
    if not paths:
        return []
    *sources, destination = paths
    if not _is_target_directory(call, sources, destination):
        return [(source, destination) for source in sources]
    if call.has_argument("--parents"):
        return [(source, os.path.join(destination, source.lstrip("/"))) for source in sources]
    return [(source, os.path.join(destination, _get_basename(source))) for source in sources]


def _is_target_directory(call: Call, sources: list[str], destination: str) -> bool:
    """Return whether `sources` go inside `destination`, instead of replacing it."""
    if call.has_argument("-T --no-target-directory"):
        return False
    replaces_symlinks = call.name == "ln" and call.has_argument("-n -h --no-dereference")
    if replaces_symlinks and os.path.islink(call.state.make_absolute(destination)):
        return False
    return len(sources) > 1 or call.has_argument("-t") or _is_directory_operand(call, destination)


def _is_directory_operand(call: Call, path: str) -> bool:
    return path.endswith("/") or call.is_directory(path)


def _get_basename(path: str) -> str:
    if ANY_DEPTH in path:
        return UNKNOWN
    name = os.path.basename(path.rstrip("/"))
    return name.replace("..", ".")  # `cp -r .. dir` writes in dir, not in its parent
