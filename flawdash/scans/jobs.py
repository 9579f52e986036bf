"""What workers run for scans. The queue looks for a module of this name."""

from flawdash.scans import imports, schedule, stages, submissions, uploads

__all__ = ["imports", "schedule", "stages", "submissions", "uploads"]
