"""An embedded worker's process. It looks for jobs in the database, and ends when its standard input closes."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from flawdash.site.startup import set_up_django

IDLE_SECONDS = 0.2
GRACE_SECONDS = 2  # for a model's replies that are nearly in


def work() -> None:
    from django.db import Error as DatabaseFault

    from flawdash.queue.execution import perform_next
    from flawdash.queue.upkeep import sign_off, upkeep
    from flawdash.site import outages

    threading.Thread(target=_stop_with_server, args=(sign_off,), daemon=True).start()
    with upkeep("embedded"):
        while True:
            try:
                if not perform_next():
                    time.sleep(IDLE_SECONDS)
            except DatabaseFault:  # the heartbeat reports it
                outages.drop_broken_connection()
                time.sleep(1)


def _stop_with_server(sign_off: Callable[[], None]) -> None:
    """The pipe closes however the server ends, so no worker is ever left behind."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    try:
        sign_off()
    finally:
        os._exit(0)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        set_up_django()
        work()
    os._exit(0)  # without waiting for threads that still wait for a judge
