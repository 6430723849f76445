"""Records which uncommitted work a command would discard, so that the hook can snapshot it first.

The detail of a "discard" effect is the program, a risk and a value, separated by tabs. The risk names are stored in
snapshots, and undo/scopes.py defines them.
"""

import os
import re

from wtsync.shell.checkouts import find_checkout
from wtsync.shell.effects import encode_descendants, is_known, split_known_prefix
from wtsync.shell.programs.call import Call


def record_discard(call: Call, risk: str, path: str, value: str = "") -> None:
    """Record that `call` discards the files of class `risk` at `path`, or in its deepest known directory."""
    path = call.state.make_absolute(path)
    if not is_known(path):
        prefix, value = split_known_prefix(path)
        path = os.path.dirname(prefix) if prefix.startswith("/") else call.state.cwd
        if not value and risk == "everything":
            risk = "guess"
    if is_known(path):
        call.effects.add("discard", path, f"{call.name}\t{risk}\t{value}")


def record_deletion(call: Call, path: str) -> None:
    """Record that `call` deletes `path`, unless `path` does not exist yet and so needs no snapshot."""
    absolute_path = call.state.make_absolute(path)
    for source in call.effects.list_move_sources(absolute_path):
        call.record_overwrite(source, follow_symlinks=False)
    directory, globstar, pattern = path.partition("**/")  # recursive in zsh
    if not is_known(absolute_path) or call.effects.is_preexisting(absolute_path):
        record_discard(call, "everything", path)
    elif globstar:
        record_discard(call, "everything", encode_descendants(directory or ".", os.path.basename(pattern.rstrip("/"))))


def record_git_discards(call: Call, work_tree: str) -> None:
    """Record what the git subcommand `call` discards. `work_tree` is empty unless an option or a variable sets it."""
    checkout = find_checkout(call.state.make_absolute(work_tree or "."))
    if not checkout:
        return
    root = checkout.path
    # An unknown or magic pathspec may match any file in the checkout.
    is_literal = not work_tree and all(is_known(word) and not word.startswith(":") for word in call.operands)
    paths = call.operands if is_literal and not call.has_option("--pathspec-from-file") else [root]
    match call.name.removeprefix("git "):
        case "add" | "stage" if not call.has_option("-u --update"):
            staged_paths = map(call.state.make_absolute, paths or [root])
            call.effects.staged_paths |= dict.fromkeys(staged_paths, call.has_option("-f --force"))
        case "commit" | "stash" | "stash push":
            call.effects.staged_paths.clear()
        case "submodule foreach" if re.search("reset|checkout|restore", " ".join(call.operands)):
            record_discard(call, "tracked", root)
        case "am" | "cherry-pick" | "merge" | "rebase" | "revert" if call.has_option("--abort --skip"):
            record_discard(call, "commits", root)
        case "apply":
            call.record_overwrite(root)
        case "reset":
            _record_reset(call, root)
        case "checkout" | "switch":
            _record_checkout(call, root, paths)
        case "restore":
            is_index_only = call.has_option("-S --staged") and not call.has_option("-W --worktree")
            _record_discards(call, "staged" if is_index_only else "tracked", paths)
            _record_conflicting_paths(call, root, call.get_first_value("-s --source"))
        case "clean":
            _record_clean(call, paths or [work_tree or "."])
        case "mv" if call.has_option("-f --force") and call.operands:
            call.record_overwrite(call.operands[-1], follow_symlinks=False)
        case "rm" if call.has_option("-f --force"):
            _record_discards(call, "staged" if call.has_option("--cached") else "tracked", paths)


def _record_reset(call: Call, root: str) -> None:
    target = call.get_operand(0, "HEAD")
    is_path = os.path.lexists(call.state.make_absolute(target))
    may_move_head = target != "HEAD" and len(call.operands) == 1 and not is_path
    if may_move_head:
        record_discard(call, "commits", root)
    if call.has_option("--hard --merge --keep"):
        _record_forced_checkout(call, root)
        _record_conflicting_paths(call, root, call.get_operand(0))
    elif not may_move_head and not call.has_option("--soft"):
        record_discard(call, "staged", root)


def _record_checkout(call: Call, root: str, paths: list[str]) -> None:
    """Record what checkout or switch discards. The first operand counts as both a commit and a path."""
    has_no_paths = call.name == "git switch" or not call.operands
    is_forced = call.has_option("-f --force --discard-changes -m --merge")
    if is_forced or (call.has_option("-p --patch --pathspec-from-file") and has_no_paths):
        _record_forced_checkout(call, root)
    elif not has_no_paths:
        _record_discards(call, "tracked", paths)
    commit = call.get_operand(0)
    if commit and call.has_option("-B -C --force-create"):
        record_discard(call, "commits", root)
    _record_conflicting_paths(call, root, "@{-1}" if commit == "-" else commit)


def _record_forced_checkout(call: Call, root: str) -> None:
    _record_discards(call, "tracked", [root])
    # The files of an unknown or newly fetched commit cannot be listed in advance.
    if call.operands and (call.effects.has_fetched or not is_known(call.get_operand(0))):
        record_discard(call, "perhaps in the way", root)


def _record_conflicting_paths(call: Call, root: str, commit: str) -> None:
    """Record that the files of `commit` overwrite untracked files at the same paths."""
    if commit not in ("", "HEAD", ".") and is_known(commit):
        record_discard(call, "in the way", root, commit)


def _record_clean(call: Call, paths: list[str]) -> None:
    risk = "untracked"
    if call.has_option("-X"):
        risk = "ignored"
    elif call.has_option("-x") or any(pattern.startswith("!") for pattern in call.get_values("-e --exclude")):
        risk = "untracked and ignored"
    includes_directories = call.has_option("-d") or bool(call.operands)
    _record_discards(call, risk if includes_directories else f"{risk} files", paths)


def _record_discards(call: Call, risk: str, paths: list[str]) -> None:
    for path in paths:
        record_discard(call, risk, path)
    if risk == "tracked":  # an earlier `git add` in the command makes more files tracked
        for path, is_forced in call.effects.staged_paths.items():
            record_discard(call, "untracked and ignored" if is_forced else "untracked", path)
