"""The command line's verdict cache: one SQLite file, which several scans may share at once."""

import logging
import sqlite3
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from scanner.judges.cache import Exchange
from scanner.model.hashing import digest

Result = TypeVar("Result")

_BUSY_SECONDS = 30
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
# The tables' names hold their version, so that releases with different layouts can share the file.
_SET_UP = """
PRAGMA synchronous = OFF;
PRAGMA journal_mode = TRUNCATE;
CREATE TABLE IF NOT EXISTS texts_1 (hash TEXT PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS verdicts_1 (key TEXT PRIMARY KEY, prompt TEXT, reply TEXT, record BLOB, checksum TEXT);
"""
_FIND = """
SELECT record, prompts.body, replies.body, checksum FROM verdicts_1
JOIN texts_1 prompts ON prompts.hash = prompt JOIN texts_1 replies ON replies.hash = reply WHERE key = ?
"""

logger = logging.getLogger(__name__)


class CacheFile:
    """A damaged file is replaced and a damaged entry is a miss. A cache that cannot be written never ends a scan."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = Lock()
        self._connection: sqlite3.Connection | None = None
        self._warned = False

    def get(self, key: str) -> Exchange | None:
        row = self._use(lambda connection: connection.execute(_FIND, (key,)).fetchone())
        if row is None or digest(key, *row[:3]) != row[3]:
            return None
        return replace(msgspec.json.decode(row[0], type=Exchange), prompt=row[1].decode(), reply=row[2].decode())

    def put(self, key: str, exchange: Exchange) -> None:
        record = msgspec.json.encode(replace(exchange, prompt="", reply=""))
        hashes = digest(exchange.prompt), digest(exchange.reply)
        bodies = exchange.prompt.encode(), exchange.reply.encode()

        def write(connection: sqlite3.Connection) -> None:
            with connection:
                connection.executemany("INSERT OR REPLACE INTO texts_1 VALUES (?, ?)", zip(hashes, bodies, strict=True))
                row = (key, *hashes, record, digest(key, record, *bodies))
                connection.execute("INSERT OR REPLACE INTO verdicts_1 VALUES (?, ?, ?, ?, ?)", row)

        self._use(write)

    def _use(self, operation: Callable[[sqlite3.Connection], Result]) -> Result | None:
        with self._lock:
            try:
                try:
                    return operation(self._connected())
                except sqlite3.DatabaseError as error:
                    self._recover_from(error)
                    return operation(self._connected())
            except (sqlite3.Error, OSError) as error:
                if not self._warned:
                    logger.warning("flawdash: verdicts are not being cached in %s: %s", self._path, error)
                self._warned = True
                return None

    def _recover_from(self, error: sqlite3.DatabaseError) -> None:
        """Reconnect, since another scan may have replaced the file; and remove it, if it is damaged."""
        if self._connection:
            self._connection.close()
            self._connection = None
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGED:
            for suffix in ("", "-journal"):
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch(mode=0o600)  # it holds private code
            self._connection = sqlite3.connect(
                self._path, timeout=_BUSY_SECONDS, isolation_level="IMMEDIATE", check_same_thread=False
            )
            self._connection.executescript(_SET_UP)
        return self._connection
