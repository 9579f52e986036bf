"""`flawdash worker`: an RQ worker."""

import argparse
import logging
import signal
import time

from flawdash.cli.exit_codes import OK
from flawdash.site.startup import set_up_django
from scanner.model.errors import InputError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It takes its settings from the environment, and needs REDIS_URL."


def run(arguments: argparse.Namespace) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    set_up_django()
    from django.conf import settings

    if not settings.REDIS_URL:
        raise InputError("a worker needs REDIS_URL. Without Redis, `flawdash serve` runs workers of its own")
    from flawdash.queue.rq_worker import work

    _wait_for_database()
    log.info("worker started")
    work()
    log.info("worker stopped")
    return OK


def _wait_for_database() -> None:
    """Workers may start before the database does, or before the server has migrated it."""
    reported = ""
    while obstacle := _obstacle():
        if obstacle != reported:
            log.warning("waiting for the database", extra={"cause": obstacle})
        reported = obstacle
        time.sleep(1)


def _obstacle() -> str:
    from django.db import Error, connection

    from flawdash.operations.schema import is_migrated

    try:
        return "" if is_migrated() else "it is not migrated; run `flawdash manage setup`"
    except Error as error:
        connection.close()
        return str(error)
