"""Compares the copies of each skill that a repository keeps for different clients."""

import os
from collections.abc import Iterator

from wtsync.clients.dialects import SKILL_DIRECTORIES
from wtsync.clients.hook_spec import SKILL_FILE
from wtsync.lint.findings import Finding
from wtsync.lint.mirrors import adaptations
from wtsync.lint.mirrors.comparison import truncate_diff
from wtsync.lint.report import Report
from wtsync.lint.tree import File, Tree
from wtsync.settings.lint import MirrorGroup

_HINT = "Update the outdated copy."


def compare_skill_copies(tree: Tree, groups: list[MirrorGroup]) -> Report:
    """Compare each skill with its first copy that is not a stub. Skip the pairs that one of `groups` covers."""
    comparison = _SkillComparison(tree)
    directories = [directory for directory in SKILL_DIRECTORIES if tree.list_files(directory)]
    if len(directories) > 1:
        tree.ensure_on_disk(directories)
        for paths in _group_copies(tree, directories):
            comparison.compare_copies(paths, groups)
    return Report(comparison.compared_count, comparison.findings)


def _group_copies(tree: Tree, directories: list[str]) -> list[list[str]]:
    """Return the directories of each skill that has several copies. A symlink to another copy is not a copy."""
    paths_by_skill: dict[str, dict[str, str]] = {}
    for directory in directories:
        for name in _list_skills(tree, directory):
            path = f"{directory}/{name}"
            paths_by_skill.setdefault(name, {}).setdefault(tree.resolve_path(path), path)
    return [list(paths.values()) for paths in paths_by_skill.values() if len(paths) > 1]


def _list_skills(tree: Tree, directory: str) -> Iterator[str]:
    for name in tree.list_files(directory):
        if name.endswith(f"/{SKILL_FILE}"):
            yield os.path.dirname(name)
        elif "/" not in name and tree.is_file(f"{directory}/{name}/{SKILL_FILE}"):  # a symlink
            yield name


def _is_in_group(path: str, group: MirrorGroup) -> bool:
    return any(f"{path}/".startswith(f"{directory}/") for directory in (group.source, *group.mirrors))


def _format_drifts(drifts: "list[adaptations.Drift]", original: str, copy: str) -> Iterator[str]:
    original_lines, copy_lines = adaptations.split_lines(original), adaptations.split_lines(copy)
    for drift in drifts:
        yield f"@@ line {drift.start_line} @@\n"
        yield from (f"-{original_lines[number - 1]}\n" for number in drift.original_lines)
        yield from (f"+{copy_lines[number - 1]}\n" for number in drift.copy_lines)


class _SkillComparison:
    def __init__(self, tree: Tree) -> None:
        self.compared_count = 0
        self.findings: list[Finding] = []
        self._tree = tree

    def compare_copies(self, paths: list[str], groups: list[MirrorGroup]) -> None:
        texts = {path: file.text for path in paths if (file := self._tree.read_file(f"{path}/{SKILL_FILE}"))}
        copies = [path for path in texts if not adaptations.is_stub(path, texts)]
        for copy in copies[1:]:
            is_mirror = any(_is_in_group(copies[0], group) and _is_in_group(copy, group) for group in groups)
            if not is_mirror and not adaptations.is_rewritten(texts[copies[0]], texts[copy]):
                self._compare_skill(copies[0], copy, texts)

    def _compare_skill(self, original: str, copy: str, texts: dict[str, str]) -> None:
        original_files, copy_files = self._read_files(original), self._read_files(copy)
        for name in original_files.keys() & copy_files.keys():
            self._compare_file(f"{original}/{name}", original_files[name], f"{copy}/{name}", copy_files[name])
        for name in original_files.keys() ^ copy_files.keys():
            owner, other = (original, copy) if name in original_files else (copy, original)
            # A file that the skill does not mention may be metadata for one client.
            if name in texts[other] and f"{owner}/{name}" not in texts[other] and not self._tree.is_file(name):
                message = f"mentions {name}, which exists only in {owner}. {_HINT}"
                self.findings.append(Finding("skill-drift", f"{other}/{SKILL_FILE}", message, "warning"))

    def _compare_file(self, original_path: str, original: File, copy_path: str, copy: File) -> None:
        self.compared_count += 1
        if original.content == copy.content:
            return
        finding = Finding("skill-drift", copy_path, f"differs from {original_path}. {_HINT}", "warning")
        if original.is_binary or copy.is_binary:
            self.findings.append(finding)
        elif drifts := list(adaptations.find_drifts(original.text, copy.text)):
            diff = truncate_diff(_format_drifts(drifts, original.text, copy.text))
            self.findings.append(finding._replace(line=drifts[0].start_line, diff=diff))

    def _read_files(self, directory: str) -> dict[str, File]:
        return {name: file for name, file in self._tree.walk_files(directory, self._tree.list_files(directory)) if file}
