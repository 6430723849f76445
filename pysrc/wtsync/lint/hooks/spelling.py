"""Distinguishes a misspelled name from a name that a newer client may define."""

import difflib
import re
from collections.abc import Collection
from typing import NamedTuple

from wtsync.lint.findings import Severity
from wtsync.settings.files import find_closest_match

_MAX_NAME_LENGTH = 64
_NAME_SUFFIX = r"(?<=\w)[:|,(].*"  # the :Tool of Event:Tool
_SHORT_NAME_LENGTH = 4
_LONG_NAME_LENGTH = 10
_MAX_SIMILAR_DISTANCE_RATIO = 0.25


class Suggestion(NamedTuple):
    name: str
    """Empty if no known name is similar."""
    is_typo: bool

    @property
    def severity(self) -> Severity:
        return "error" if self.is_typo else "warning"

    @property
    def hint(self) -> str:
        if self.is_typo:
            return f"Did you mean {self.name}?"
        if self.name:
            return f"A newer client may support it. The closest known name is {self.name}."
        return "A newer client may support it."


def suggest_name(name: str, known_names: Collection[str]) -> Suggestion:
    """Return the closest of `known_names`, and whether `name` is probably a typo for it."""
    if not known_names:
        return Suggestion("", is_typo=False)
    candidates = {_normalize_name(known_name): known_name for known_name in sorted(known_names)}
    normalized = _normalize_name(re.sub(_NAME_SUFFIX, "", name[:_MAX_NAME_LENGTH]))
    closest = find_closest_match(normalized, candidates)
    distance = _compute_edit_distance(normalized, closest)
    is_typo = distance <= _get_max_distance(closest)
    is_similar = distance <= _MAX_SIMILAR_DISTANCE_RATIO * len(normalized + closest)
    return Suggestion(candidates[closest] if is_typo or is_similar else "", is_typo)


def _normalize_name(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).lower()


def _get_max_distance(known_name: str) -> int:
    if len(known_name) < _SHORT_NAME_LENGTH:
        return 0
    if len(known_name) < _LONG_NAME_LENGTH:
        return 2
    return 3


def _compute_edit_distance(first: str, second: str) -> int:
    """Count the insertions and deletions that turn `first` into `second`. A changed or moved letter counts twice."""
    common_length = sum(block.size for block in difflib.SequenceMatcher(None, first, second).get_matching_blocks())
    return len(first) + len(second) - 2 * common_length
