"""Lifecycle scripts: the commands in the settings, such as worktree.install and worktree.check."""
