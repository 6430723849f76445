"""Run many coding agents on one git repository without crossed edits or lost work."""

__version__ = "0.6.3"
