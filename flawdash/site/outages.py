"""Telling trouble with the disk or the database from a bug."""

import errno

from django.db import InterfaceError, OperationalError, connection

FULL_DISK = "The disk is full. Nothing was damaged: free some space, then try again."
NO_DATABASE = "The database is unreachable or busy. Nothing was damaged: try again shortly."

# PostgreSQL's classes for a lost connection, a rolled-back deadlock, a lack of resources and a shutdown.
_PASSING_STATES = ("08", "40", "53", "57")


def is_full_disk(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    # SQLite reports a quota or a limit on file size as a failed write.
    return _code(error) in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "53100")


def describe(error: BaseException) -> str | None:
    """What to tell the user, or None if the error is no outage."""
    if is_full_disk(error):
        return FULL_DISK
    if isinstance(error, OperationalError | InterfaceError):
        code = _code(error)
        if not code or code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED", *_PASSING_STATES)):
            return NO_DATABASE
    return None


def drop_broken_connection() -> None:
    """Have this thread's next query connect afresh if its connection has died."""
    if not connection.in_atomic_block and connection.connection is not None and not connection.is_usable():
        connection.close()


def _code(error: BaseException) -> str:
    return getattr(error.__cause__, "sqlite_errorname", None) or getattr(error.__cause__, "sqlstate", None) or ""
