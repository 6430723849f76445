"""The untracked files that a worktree needs: included files, and the outputs of worktree.install."""
