"""The effects that a command would have on paths. The hook decides whether they are allowed."""

import os
import re
from typing import Literal, NamedTuple

from wtsync.shell.limits import MAX_EFFECTS, MAX_ITEMS, MAX_WORD_LENGTH

# Private-use characters are placeholders for the parts of a word that are known only at run time.
UNKNOWN = "\U000f0100"
ANY_DEPTH = "\U000f0101"  # any descendant of a directory; two of these enclose a hex-encoded name pattern
MARKER_PATH = "/\U000f0102"  # the marker path that wtsync's shell helpers print

WRITE_KINDS = ("write", "entry", "tree", "within")

_ENCODED_NAME_PATTERN = f"{ANY_DEPTH}((?:[0-9a-f]{{2}})*){ANY_DEPTH}"  # 2a2e6a73 for *.js

# These strings are part of the hook protocol.
EffectKind = Literal[
    "write",  # writes `path`, following a final symlink
    "entry",  # creates, replaces or removes the directory entry `path`
    "tree",  # like "entry", and also every descendant whose name matches `detail`
    "within",  # writes an unknown file in the directory `path`
    "script",  # runs the script `detail` in the directory `path`
    "watch",  # runs opaque code that is in `path` or mentions it
    "stash",  # removes stash entry `detail`, or all entries
    "branch",  # moves the branch `detail`, which the checkout `path` may be on
    "manage",  # runs the wtsync subcommand `detail`
    "consent",  # removes the worktree `path` (any number of them if it is /) with the wtsync subcommand `detail`
    "look",  # reads or checks the directory `detail` while the shell's working directory is `path`
    "discard",  # discards uncommitted work at `path`; programs/discards.py describes `detail`
]


class Effect(NamedTuple):
    kind: EffectKind
    path: str
    detail: str = ""


class CommandTooComplexError(Exception):
    """The command exceeds one of the bounds in limits.py."""


def is_known(*texts: str) -> bool:
    """Return whether none of `texts` contains a placeholder."""
    text = "".join(texts)
    return UNKNOWN not in text and ANY_DEPTH not in text


def encode_descendants(directory: str, name_pattern: str) -> str:
    """Return a word that represents every descendant of `directory` whose name matches `name_pattern`."""
    encoded_pattern = os.fsencode(name_pattern).hex()
    return f"{directory.rstrip('/')}/{ANY_DEPTH}{encoded_pattern}{ANY_DEPTH}"


def split_known_prefix(path: str) -> tuple[str, str]:
    """Return the part of `path` before its first placeholder, and the name pattern encoded there, if any."""
    prefix = path.partition(UNKNOWN)[0].partition(ANY_DEPTH)[0]
    match = re.match(_ENCODED_NAME_PATTERN, path.removeprefix(prefix))
    return prefix, os.fsdecode(bytes.fromhex(match[1])) if match else ""


class EffectRecorder:
    """Collects effects, and tracks how they would change the file system and the repository."""

    def __init__(self) -> None:
        self.recorded: dict[Effect, None] = {}
        """An ordered set."""
        self.stash_depth = 0
        """The number of stash entries that the command has pushed, minus the number that it has removed."""
        self.stash_status_mode = ""
        """If a push may have been a no-op: the `git status --untracked-files` mode that shows whether it was."""
        self.staged_paths: dict[str, bool] = {}
        """The paths passed to `git add` since the last commit, each with whether --force was given."""
        self.has_fetched = False
        self.has_changed_modes = False
        """Whether the command may have made a file executable."""
        self.file_contents: dict[str, str] = {}
        """The text that was last redirected into each file."""
        self.changed_paths: set[str] = set()
        self._symlinks: dict[str, str | None] = {}
        """The target of each new symlink, and None for each removed path."""
        self._move_sources: dict[str, str] = {}
        """The original path of each destination of `mv`."""
        self._ran_opaque_code = False
        self._discard_count = 0
        """Each discard accompanies a write, and MAX_EFFECTS counts the pair once."""

    def add(self, kind: EffectKind, path: str, detail: str = "") -> None:
        """Record an effect on the absolute `path`. A path that starts with a placeholder is ignored."""
        if path.startswith(MARKER_PATH) and kind not in ("watch", "look"):
            self.add("manage", "/", "marker end")
            return
        if not path.startswith("/") or len(path) > MAX_WORD_LENGTH:
            return
        path = self.resolve_new_symlinks(path, follow_last=kind not in ("entry", "tree", "discard"))
        if not is_known(path):
            self._record(_reduce_to_known_prefix(kind, path))
        elif kind == "write" and self._is_removed(path):
            self._record(Effect("entry", path, detail))
        else:
            self._record(Effect(kind, path, detail))

    def add_overwrite(self, program: str, path: str, follow_symlinks: bool = True) -> None:
        """Record that `program` replaces the content of the absolute `path`, if that exists."""
        if not is_known(path):
            prefix, name_pattern = split_known_prefix(path)
            if prefix.startswith("/"):
                self.add("discard", os.path.dirname(prefix), f"{program}\toverwrite\t{name_pattern}")
        elif os.path.isfile(path) or os.path.isdir(path):
            self.add("discard", os.path.realpath(path) if follow_symlinks else path, f"{program}\toverwrite\t")

    def track_symlink(self, path: str, target: str) -> None:
        self._symlinks[os.path.normpath(path)] = target

    def track_move(self, source: str, destination: str) -> None:
        if len(self._move_sources) < MAX_ITEMS:
            original = self._move_sources.pop(os.path.normpath(source), source)
            self._move_sources[os.path.normpath(destination)] = original

    def list_move_sources(self, path: str) -> list[str]:
        """Return the original paths of what the command has moved to `path`, or into that directory."""
        if not is_known(path):
            return []
        path = os.path.normpath(path)
        sources = []
        for destination, source in self._move_sources.items():
            if path.startswith(f"{destination}/"):
                sources.append(source + path.removeprefix(destination))
            elif _is_overlapping(path, destination):
                sources.append(source)
        return sources

    def track_removal(self, path: str) -> None:
        self._symlinks[os.path.normpath(path)] = None

    def may_have_changed(self, path: str) -> bool:
        """Return whether the effects recorded so far may have changed `path`, an ancestor or a descendant."""
        if self._ran_opaque_code:
            return True
        path = os.path.normpath(path)
        return any(_is_overlapping(path, changed_path) for changed_path in self.changed_paths)

    def is_preexisting(self, path: str) -> bool:
        """Return whether `path` names a file that predates the command, possibly through a new symlink."""
        resolved_path = self.resolve_new_symlinks(path, follow_last=False)
        return os.path.lexists(path) or not is_known(resolved_path) or os.path.lexists(resolved_path)

    def is_directory(self, path: str) -> bool:
        if self._is_removed(path):
            return False
        return os.path.isdir(self.resolve_new_symlinks(path, follow_last=True))

    def resolve_new_symlinks(self, path: str, follow_last: bool) -> str:
        """Resolve `path` through the symlinks that the command has created or removed."""
        if not self._symlinks:
            return path
        normalized = os.path.normpath(path)
        prefix = normalized
        if not follow_last:
            prefix = os.path.dirname(normalized)
        while prefix.strip("/"):
            parent = os.path.dirname(prefix)
            if prefix in self._symlinks:
                target = self._symlinks[prefix]
                if target is not None:
                    return os.path.join(parent, target) + normalized.removeprefix(prefix)
                if prefix != normalized and os.path.islink(prefix):  # the removed symlink is still on disk
                    return os.path.join(parent, UNKNOWN)
            prefix = parent
        return path

    def _record(self, effect: Effect) -> None:
        if effect.kind in WRITE_KINDS:
            self.changed_paths.add(os.path.normpath(effect.path))
        elif effect.kind in ("watch", "script"):
            self._ran_opaque_code = True
        elif effect.kind == "discard" and effect not in self.recorded:
            self._discard_count += 1
        self.recorded[effect] = None
        if len(self.recorded) - self._discard_count > MAX_EFFECTS:
            raise CommandTooComplexError(f"it affects more than {MAX_EFFECTS} paths")

    def _is_removed(self, path: str) -> bool:
        path = os.path.normpath(path)
        return path in self._symlinks and self._symlinks[path] is None


def _is_overlapping(path: str, other: str) -> bool:
    return path == other or path.startswith(f"{other}/") or other.startswith(f"{path}/")


def _reduce_to_known_prefix(kind: EffectKind, path: str) -> Effect:
    """Return an effect on the deepest known directory of `path`, which contains a placeholder."""
    prefix, name_pattern = split_known_prefix(path)
    directory = os.path.dirname(prefix)
    if kind in ("watch", "script", "stash", "branch", "consent"):
        return Effect("watch", directory)
    if name_pattern:
        return Effect("tree", os.path.join(directory, ""), name_pattern)
    return Effect("within", directory)
