"""Spares: hidden checkouts with their dependencies installed, so that creating a worktree is a rename."""
