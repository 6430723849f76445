"""Compares each mirror with its source."""

import difflib
import itertools
import os
from collections.abc import Iterator
from typing import NamedTuple

from wtsync.errors import UsageError
from wtsync.lint.findings import Finding
from wtsync.lint.mirrors import modes
from wtsync.lint.mirrors.groups import is_optional_file, is_skill_index
from wtsync.lint.scripts.checker import ScriptChecker
from wtsync.lint.tree import File, Tree, matches_any_pattern
from wtsync.settings.lint import MirrorGroup

_MAX_DIFF_INPUT_LINES = 5000  # difflib is quadratic
_MAX_DIFF_LINES = 40
_MAX_DIFF_COLUMNS = 200
_CONTEXT_LINES = 2


class _ModeMismatch(NamedTuple):
    source_path: str
    source_file: File
    mirror_path: str


class MirrorComparison:
    """Collects the differences between sources and mirrors, and adds every file that it reads to `scripts`."""

    def __init__(self, tree: Tree, scripts: ScriptChecker, installed_paths: set[str]) -> None:
        self.compared_count = 0
        self.findings: list[Finding] = []
        self._tree = tree
        self._scripts = scripts
        self._installed_paths = installed_paths
        self._mode_mismatches: list[_ModeMismatch] = []

    def compare_group(self, group: MirrorGroup, is_detected: bool) -> None:
        """Compare the mirrors of `group` with its source. A group that `is_detected` may have optional files."""
        source_names = set()
        for name, source_file in self._tree.walk_files(group.source, self._tree.list_files(group.source)):
            source_names.add(name)
            if source_file is None:
                self.findings.append(make_broken_link_finding(self._tree, f"{group.source}/{name}"))
            elif not (is_detected and is_skill_index(group.source, name)):
                self._compare_file(group, name, source_file, is_detected and is_optional_file(group, name))

        if not source_names:
            if (self._tree.checkout / group.source).is_dir():
                raise UsageError(f"the source directory {group.source} has no files that git would commit")
            raise UsageError(f"the source directory {group.source} does not exist")
        for mirror in group.mirrors:
            optional_names = {
                name for name in self._tree.list_files(mirror) if is_detected and is_optional_file(group, name)
            }
            self._check_extra_files(group, mirror, expected_names=source_names | optional_names)

    def check_modes(self) -> Iterator[Finding]:
        """Report differing executable bits. Call this last: the severity depends on all scripts and registrations."""
        for source_path, source_file, mirror_path in self._mode_mismatches:
            if source_file.is_executable:
                message = f"is not executable, but {source_path} is."
            else:
                message = f"is executable, but {source_path} is not."
            if severity := modes.get_mode_severity(self._tree, self._scripts, [source_path, mirror_path], source_file):
                yield Finding("mode", mirror_path, message, severity, source_path=source_path)

    def _compare_file(self, group: MirrorGroup, name: str, source_file: File, is_optional: bool) -> None:
        source_path = f"{group.source}/{name}"
        identical_paths = [source_path]
        for mirror in group.mirrors:
            mirror_path = f"{mirror}/{name}"
            mirror_file = self._tree.read_file(mirror_path)
            if mirror_file is None:
                if not is_optional:
                    self.findings.append(self._make_missing_finding(source_path, mirror_path))
                continue

            self.compared_count += 1
            if mirror_file.is_executable != source_file.is_executable:
                self._mode_mismatches.append(_ModeMismatch(source_path, source_file, mirror_path))
            if mirror_file.content == source_file.content:
                identical_paths.append(mirror_path)
            else:
                self._scripts.add_file([mirror_path], mirror_file)
                self.findings.append(_make_content_finding(source_path, source_file, mirror_path, mirror_file))
        self._scripts.add_file(identical_paths, source_file)

    def _make_missing_finding(self, source_path: str, mirror_path: str) -> Finding:
        if self._tree.is_broken_link(mirror_path):
            return make_broken_link_finding(self._tree, mirror_path)
        return Finding("missing", mirror_path, f"is missing, but {source_path} exists.", source_path=source_path)

    def _check_extra_files(self, group: MirrorGroup, mirror: str, expected_names: set[str]) -> None:
        if self._tree.is_broken_link(mirror):
            self.findings.append(make_broken_link_finding(self._tree, mirror))
        unexpected_names = set(self._tree.list_files(mirror)) - expected_names
        for name, file in self._tree.walk_files(mirror, unexpected_names):
            path = f"{mirror}/{name}"
            # An unexpected symlink to a directory may contain expected names.
            if name in expected_names or path in self._installed_paths:
                continue
            if file is None:
                self.findings.append(make_broken_link_finding(self._tree, path))
                continue
            self._scripts.add_file([path], file)
            if not matches_any_pattern(name, group.extras) and not matches_any_pattern(path, group.extras):
                message = f'is not in {group.source}. Move it there, delete it, or list it in "extras".'
                self.findings.append(Finding("extra", path, message, "warning"))


def make_broken_link_finding(tree: Tree, path: str) -> Finding:
    target = os.readlink(tree.make_absolute(path))
    return Finding("broken-link", path, f"links to {target}, which does not exist. Correct the symlink or delete it.")


def _make_content_finding(source_path: str, source_file: File, mirror_path: str, mirror_file: File) -> Finding:
    finding = Finding("content", mirror_path, f"differs from {source_path}.", source_path=source_path)
    if source_file.is_binary or mirror_file.is_binary:
        return finding._replace(diff="(no diff: the file is binary or too large)")
    line = _find_first_differing_line(source_file, mirror_file)
    if source_file.content.replace(b"\r\n", b"\n") == mirror_file.content.replace(b"\r\n", b"\n"):
        message = f"differs from {source_path} only in line endings. Set eol=lf in .gitattributes."
        return finding._replace(rule="line-endings", message=message, line=line)
    return finding._replace(line=line, diff=_format_diff(source_path, source_file, mirror_path, mirror_file))


def _find_first_differing_line(source_file: File, mirror_file: File) -> int:
    """Return the number of the first line of `mirror_file` that differs from `source_file`."""
    source_lines = source_file.content.splitlines(keepends=True)
    mirror_lines = mirror_file.content.splitlines(keepends=True)
    for number, (source_line, mirror_line) in enumerate(itertools.zip_longest(source_lines, mirror_lines), start=1):
        if source_line != mirror_line:
            return min(number, len(mirror_lines))
    return 0


def _format_diff(source_path: str, source_file: File, mirror_path: str, mirror_file: File) -> str:
    source_lines = source_file.text.splitlines(keepends=True)
    mirror_lines = mirror_file.text.splitlines(keepends=True)
    if max(len(source_lines), len(mirror_lines)) > _MAX_DIFF_INPUT_LINES:
        return f"(no diff: the file has more than {_MAX_DIFF_INPUT_LINES} lines)"

    diff = difflib.unified_diff(source_lines, mirror_lines, source_path, mirror_path, n=_CONTEXT_LINES)
    return truncate_diff(diff)


def truncate_diff(diff: Iterator[str]) -> str:
    """Join the first lines of `diff`, each of which has its line terminator."""
    lines = [_format_diff_line(line) for line in itertools.islice(diff, _MAX_DIFF_LINES)]
    if next(diff, None) is not None:
        lines.append("...")
    return "\n".join(lines)


def _format_diff_line(line: str) -> str:
    truncated_line = line[:_MAX_DIFF_COLUMNS]
    if line.endswith("\n"):
        return truncated_line.rstrip("\n")
    return f"{truncated_line} (no newline)"
