"""What workers run for scans. The queue looks for a module of this name."""

from flawdash.scans import schedule, stages

__all__ = ["schedule", "stages"]
