"""Runs every lint rule."""

from collections.abc import Iterator
from pathlib import Path

from wtsync.clients import DEFAULT_CLIENT as CLIENT
from wtsync.errors import UsageError
from wtsync.git.repository import Repo
from wtsync.lint.findings import Finding
from wtsync.lint.hooks.registrations import check_registrations
from wtsync.lint.installation import InstallationChecker
from wtsync.lint.mirrors import fix
from wtsync.lint.mirrors.comparison import MirrorComparison, make_broken_link_finding
from wtsync.lint.mirrors.groups import detect_groups, normalize_group
from wtsync.lint.mirrors.skills import compare_skill_copies
from wtsync.lint.report import Report
from wtsync.lint.rules import RULES
from wtsync.lint.scripts.checker import ScriptChecker
from wtsync.lint.tree import Tree, matches_any_pattern, open_tree
from wtsync.settings.lint import ALL_RULES, DisabledRules, MirrorGroup, load_disabled_rules, load_mirror_groups

_ALWAYS_CHECKED_DIRECTORIES = (f"{CLIENT.directory}/hooks", f"{CLIENT.directory}/skills")


def run_linter(repo: Repo, group: MirrorGroup | None, staged: bool) -> Report:
    """Run the enabled rules on the working tree, or on the index if `staged`. `group` overrides the settings."""
    disabled_rules = load_disabled_rules(get_checkout(repo), repo, RULES)
    report = _run_all_rules(repo, group, staged)
    return report._replace(findings=[finding for finding in report.findings if _is_enabled(finding, disabled_rules)])


def fix_and_run_linter(repo: Repo, group: MirrorGroup | None, force: bool) -> tuple[Report, dict[str, str]]:
    """Fix the mirrors. Return the remaining findings, and a map from each overwritten file to its source."""
    disabled_rules = load_disabled_rules(get_checkout(repo), repo, RULES)
    findings = _run_all_rules(repo, group, staged=False).findings
    paths = {finding.path for finding in findings if finding.source_path and _is_enabled(finding, disabled_rules)}
    # Include disabled findings for those paths: a content difference may be the only copy of an edit.
    result = fix.fix_mirrors(get_checkout(repo), [finding for finding in findings if finding.path in paths], force)
    report = run_linter(repo, group, staged=False)
    remaining = [finding._replace(fix_refusal=result.refusals.get(finding.path, "")) for finding in report.findings]
    return Report(report.files_compared, remaining), result.copied_from


def get_checkout(repo: Repo) -> Path:
    if repo.current_checkout is None:
        raise UsageError(f"{repo.directory} is not in a checkout")
    return repo.current_checkout


def _is_enabled(finding: Finding, disabled_rules: DisabledRules) -> bool:
    rules = list(disabled_rules.everywhere)
    for pattern, path_rules in disabled_rules.by_path.items():
        if matches_any_pattern(finding.path, [pattern]):
            rules += path_rules
    return finding.rule not in rules and ALL_RULES not in rules


def _run_all_rules(repo: Repo, group: MirrorGroup | None, staged: bool) -> Report:
    checkout = get_checkout(repo)
    groups = [group] if group else load_mirror_groups(checkout, repo)
    with open_tree(checkout, staged) as tree:
        detected_groups = [] if groups else detect_groups(tree)
        groups = detected_groups or list(map(normalize_group, groups))
        report = _check_tree(repo, tree, groups, are_detected=bool(detected_groups))
        if group:
            return report
        skill_report = compare_skill_copies(tree, groups)
    findings = _deduplicate_findings(report.findings + skill_report.findings)
    return Report(report.files_compared + skill_report.files_compared, findings)


def _check_tree(repo: Repo, tree: Tree, groups: list[MirrorGroup], are_detected: bool) -> Report:
    mirrored_directories = []
    for group in groups:
        mirrored_directories += [group.source, *group.mirrors]
    tree.ensure_on_disk([*mirrored_directories, *_ALWAYS_CHECKED_DIRECTORIES])

    scripts = ScriptChecker(tree)
    findings, pre_tool_scripts = check_registrations(tree, scripts)
    installation = InstallationChecker(tree, pre_tool_scripts)
    findings += installation.check_targets(repo)

    comparison = MirrorComparison(tree, scripts, installation.installed_paths)
    for group in groups:
        comparison.compare_group(group, are_detected)
    for directory in _ALWAYS_CHECKED_DIRECTORIES:
        if directory not in mirrored_directories:
            findings += _scan_directory(tree, directory, scripts, installation.installed_paths)

    findings += scripts.check_scripts()
    # CRLF can be both a script finding and a mirror finding. The latter is fixable, so it comes last and is kept.
    findings += comparison.findings
    findings += comparison.check_modes()
    return Report(comparison.compared_count + installation.compared_count, _deduplicate_findings(findings))


def _scan_directory(tree: Tree, directory: str, scripts: ScriptChecker, installed_paths: set[str]) -> Iterator[Finding]:
    """Add the files in `directory` to `scripts`, and report broken symlinks."""
    if tree.is_broken_link(directory):
        yield make_broken_link_finding(tree, directory)
    for name, file in tree.walk_files(directory, tree.list_files(directory)):
        path = f"{directory}/{name}"
        if file is None:
            yield make_broken_link_finding(tree, path)
        elif path not in installed_paths:
            scripts.add_file([path], file)


def _deduplicate_findings(findings: list[Finding]) -> list[Finding]:
    """Return `findings` sorted, keeping the last of any duplicates. A file can be reached by several routes."""
    unique_findings = {_get_sort_key(finding): finding for finding in findings}
    return sorted(unique_findings.values(), key=_get_sort_key)


def _get_sort_key(finding: Finding) -> tuple[str, str, int, str]:
    if finding.rule == "line-endings":  # at most one per file, regardless of the message
        return finding.path, finding.rule, 0, ""
    return finding.path, finding.rule, finding.line, finding.message
