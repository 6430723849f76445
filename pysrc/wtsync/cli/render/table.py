"""Renders worktree summaries as a table that fits the terminal."""

import textwrap
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from wtsync.cli.render.agents import render_status
from wtsync.formatting import format_age, format_list
from wtsync.sessions.state import AgentStatus
from wtsync.storage.sessions import Owner
from wtsync.terminal import StyledText, escape_control_characters
from wtsync.worktrees import owners
from wtsync.worktrees.summary_row import WorktreeSummary

Line = list[StyledText]
Cells = dict[str, Line]

_GAP = "  "
_MIN_BRANCH_WIDTH = 12
_MIN_TASK_WIDTH = 20
_MAX_NOTES_PER_KIND = 5
# The order in which a narrow terminal loses columns. NAME is never truncated, because users copy it into commands.
_OPTIONAL_COLUMNS = ("BRANCH", "AGE", "SLOT", "BEHIND", "AHEAD", "LINES", "FILES", "STATE", "AGENT")
_EMPTY_CELL = [StyledText("-", "dim")]


class TableRow(NamedTuple):
    summary: WorktreeSummary
    status: AgentStatus | None
    check_outcome: str | None
    """The result of worktree.checkOnStop, if it still holds."""

    @property
    def displayed_owner(self) -> Owner | None:
        """The agent whose state is shown, or else the first owner, preferably a client."""
        if self.status and self.status.owner:
            return self.status.owner
        return max(self.summary.live_owners, key=lambda owner: bool(owner.client), default=None)


def render_table(table_rows: list[TableRow], directory: Path, width: int) -> Iterator[Line]:
    """Yield lines of at most `width` columns. The worktree that contains `directory` is marked as current."""
    rows = [table_row.summary for table_row in table_rows]
    current_path = max((row.worktree.path for row in rows if row.worktree.contains_path(directory)), default=None)
    table = [_render_cells(row, is_current=row.summary.worktree.path == current_path) for row in table_rows]
    widths = _compute_column_widths(table, width)
    task_width = width - _get_total_width(widths) - len(_GAP)
    has_task_column = task_width >= _MIN_TASK_WIDTH and any(row.task for row in rows)
    header = _join_cells({title: [StyledText(title, "bold")] for title in widths}, widths)
    yield [*header, StyledText("TASK" if has_task_column else "", "bold")]
    for table_row, row, cells in zip(table_rows, rows, table, strict=True):
        line = _join_cells(cells, widths)
        if has_task_column:
            yield [*line, StyledText(_truncate_text(row.task or "", task_width))]
        else:
            yield line
            if row.task:
                yield [StyledText(f"    {_truncate_text(row.task, width - 4)}")]
        for note in _render_notes(row, table_row.displayed_owner):
            for text in textwrap.wrap(escape_control_characters(note.text), max(width - 6, 10), break_on_hyphens=False):
                yield [StyledText("    "), StyledText(text, note.style)]


def _render_cells(table_row: TableRow, is_current: bool) -> Cells:
    row, status, check_outcome = table_row
    record = row.worktree.record
    return {
        "  NAME": [StyledText("* " if is_current else "  "), StyledText(row.name, "bold" if is_current else "")],
        "AGENT": [render_status(status)] if status else _EMPTY_CELL,
        "BRANCH": [StyledText(row.head.branch or "-", "dim")],
        "FILES": _render_count("?" if row.uncommitted_count is None else row.uncommitted_count, "yellow"),
        "LINES": _render_line_counts(row) if row.added_lines or row.removed_lines else _EMPTY_CELL,
        "AHEAD": _render_count(row.ahead),
        "BEHIND": _render_count(row.behind),
        "AGE": _EMPTY_CELL if row.age_seconds is None else [StyledText(format_age(row.age_seconds), "dim")],
        "SLOT": [StyledText(str(record.slot), "dim")] if record else _EMPTY_CELL,
        "STATE": [_render_state(row, check_outcome)],
    }


def _render_count(count: int | str | None, style: str = "") -> Line:
    return [StyledText(str(count), style)] if count else _EMPTY_CELL


def _render_line_counts(row: WorktreeSummary) -> Line:
    return [StyledText(f"+{row.added_lines}", "green"), StyledText(" "), StyledText(f"-{row.removed_lines}", "red")]


def _render_state(row: WorktreeSummary, check_outcome: str | None) -> StyledText:
    if row.is_missing:
        return StyledText("missing", "red")
    if row.operation:
        return StyledText(f"in {row.operation.split()[0]}", "yellow")
    if row.worktree.lock_reason is not None:
        return StyledText("locked", "yellow")
    if row.is_merged:
        return StyledText("merged", "green")
    if check_outcome:
        return StyledText(check_outcome, "green" if check_outcome == "ready to merge" else "red")
    counts = {"push": row.unpushed_count, "pull": row.unpulled_count}
    if any(counts.values()):
        return StyledText(", ".join(f"{count} to {verb}" for verb, count in counts.items() if count), "yellow")
    return StyledText("pushed", "cyan") if row.unpushed_count == 0 else StyledText("")


def _render_notes(row: WorktreeSummary, owner: Owner | None) -> Iterator[StyledText]:
    """Yield the lines below `row`: its parent, its owner and markers, its conflicts and its overlaps."""
    if row.parent:
        yield StyledText(f"stacked on {row.parent}", "dim")
    uses = [f"marked for group {group}" for group in row.marker_groups]
    if owner:
        uses.insert(0, f"in use by {owners.describe_client(owner)}")
    if uses:
        yield StyledText(", ".join(uses), "dim")
    yield from _render_file_notes("conflicts with {name} in {files}", row.conflict_files, "red")
    yield from _render_file_notes("{name} is changing {files} too", row.overlap_files, "yellow")


def _render_file_notes(template: str, files_by_name: dict[str, list[str]], style: str) -> Iterator[StyledText]:
    for name, files in list(files_by_name.items())[:_MAX_NOTES_PER_KIND]:
        yield StyledText(template.format(name=name, files=format_list(files, 3)), style)
    if len(files_by_name) > _MAX_NOTES_PER_KIND:
        yield StyledText(f"and {len(files_by_name) - _MAX_NOTES_PER_KIND} more", style)


def _compute_column_widths(table: list[Cells], width: int) -> dict[str, int]:
    """Return the width of each column that fits in `width`. BRANCH is narrowed before any column is omitted."""
    widths = {}
    for title in table[0] if table else ():
        widths[title] = max(len(title), *(_measure_cell(cells[title]) for cells in table))
    if all(cells["AGENT"] == _EMPTY_CELL for cells in table):
        widths.pop("AGENT", None)
    if (excess := _get_total_width(widths) - width) > 0 and widths["BRANCH"] > _MIN_BRANCH_WIDTH:
        widths["BRANCH"] = max(_MIN_BRANCH_WIDTH, widths["BRANCH"] - excess)
    for title in _OPTIONAL_COLUMNS:
        if _get_total_width(widths) > width:
            widths.pop(title, None)
    return widths


def _join_cells(cells: Cells, widths: dict[str, int]) -> Line:
    """Pad each of `cells` to its width in `widths`. A cell that is too wide is truncated at its start."""
    line = []
    for title, width in widths.items():
        cell = cells[title]
        if _measure_cell(cell) > width:
            cell = [cell[0]._replace(text=_truncate_text(cell[0].text[::-1], width)[::-1])]
        line += [*cell, StyledText(" " * (width - _measure_cell(cell)) + _GAP)]
    return line


def _get_total_width(widths: dict[str, int]) -> int:
    return sum(widths.values()) + len(_GAP) * (len(widths) - 1)


def _truncate_text(text: str, width: int) -> str:
    text = escape_control_characters(text.replace("\t", " "))
    if _measure_text(text) <= width:
        return text
    text = text[: max(width - 1, 0)]
    while text and _measure_text(text) >= width:
        text = text[:-1]
    return f"{text}…"


def _measure_cell(cell: Line) -> int:
    return sum(_measure_text(piece.text) for piece in cell)


def _measure_text(text: str) -> int:
    """Return the number of terminal columns that `text` occupies. An East Asian wide character takes two."""
    if text.isascii() and text.isprintable():
        return len(text)
    text = escape_control_characters(text)
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)
