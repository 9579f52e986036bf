"""What workers do for the webhook."""

from flawdash.api.delivery import deliver, retry_notices
from flawdash.api.notices import announce_halted_scans
from flawdash.queue.registry import chore

__all__ = ["deliver"]

chore(announce_halted_scans)
chore(retry_notices)
