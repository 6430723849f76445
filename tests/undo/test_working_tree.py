"""The classification of paths, which decides what a checkpoint reads and what an undo may replace."""

import pytest

from support.sandbox import write_file
from wtsync.git import working_tree


@pytest.mark.quick
@pytest.mark.parametrize(
    ("name", "is_file_or_symlink", "is_available"),
    [
        ("src/nested/file", True, True),
        ("src/nested", False, False),
        ("src/missing/file", False, True),
        ("src/nested/file/child", False, False),
        ("src/link", True, True),
        ("src/link/file", False, False),
        ("dangling", True, True),
        ("dangling/file", False, False),
        ("loop", True, True),
        ("loop/nested/file", False, False),
    ],
)
def test_path_is_classified_without_following_symlinks(tmp_path, name, is_file_or_symlink, is_available):
    write_file(tmp_path / "src/nested/file")
    (tmp_path / "src/link").symlink_to("nested")
    (tmp_path / "dangling").symlink_to("missing")
    (tmp_path / "loop").symlink_to("loop")
    assert working_tree.is_file_or_symlink(tmp_path, name) == is_file_or_symlink
    assert working_tree.is_path_available(tmp_path, name) == is_available
