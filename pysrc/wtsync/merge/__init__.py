"""Merging a worktree's commits into a branch, and updating a worktree from its base."""
