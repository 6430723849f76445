"""Records uncommitted work, in checkpoints and in snapshots before destructive commands, and restores it."""
