"""Searching the listing of an index without decoding all of it."""

from support.sandbox import write_file
from wtsync.git.index import LISTING_ARGUMENTS, IndexListing


def test_a_listing_contains_its_files_and_their_directories(sandbox):
    # In git's order, "src.txt" and "src-é" come between "src" and "src/app.js".
    sandbox.commit_files({"src.txt": "", "src-é/a\tb": "", "z": ""})
    write_file(sandbox.main / "untracked")
    listing = IndexListing(sandbox.run_git(*LISTING_ARGUMENTS).encode())
    tracked_paths = [".gitignore", "src", "src.txt", "src/app.js", "src-é", "src-é/a\tb", "z"]
    other_paths = ["!", "sr", "src/app", "src-é/a", "untracked", "zz"]
    assert list(filter(listing.contains_path, tracked_paths + other_paths)) == tracked_paths
