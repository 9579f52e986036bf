"""The command line's cache: one SQLite file, which several scans may share at once.

Each entry is sealed with its key, which holds a digest of source text. So the file gives nothing away to someone who
lacks the source, and an entry that is damaged is a miss. Whatever goes wrong with the cache costs only time.
"""

import sqlite3
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from functools import cache
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path

import msgspec

import scanner
from scanner.judges.cache import Exchange
from scanner.secrets.sealing import seal, slot, unseal

MAX_BYTES = 2 << 30  # past this, only models' replies are kept
OTHER_VERSIONS_KEPT_SECONDS = 7 * 24 * 3600
_LASTING = ""  # as an entry's version
_LOCK_WAIT_SECONDS = 30
_DAMAGE_CODES = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR}
_SET_UP = """
PRAGMA synchronous = OFF; PRAGMA page_size = 16384; PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS entry (slot BLOB PRIMARY KEY, version TEXT, written REAL, value BLOB)
"""


class Cache:
    """Safe from any thread, and across a fork. An entry belongs to this version of the scanner, unless `lasting`."""

    def __init__(self, folder: Path, *, lasting: bool = False) -> None:
        self.path = folder / "cache.sqlite3"
        self.fault = ""  # why it could not be used
        self._version = _LASTING if lasting else _code_version()

    def read(self, keys: Iterable[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}

        def select(connection: sqlite3.Connection) -> None:
            connection.execute("BEGIN")
            for key in wanted:
                row = connection.execute("SELECT value FROM entry WHERE slot = ?", [self._slot(key)]).fetchone()
                if row and isinstance(row[0], bytes) and (value := unseal(self._version + key, row[0])) is not None:
                    found[key] = value

        wanted = list(keys)
        self._use(select)
        return found

    def write(self, entries: Mapping[str, bytes], replacing: Iterable[str] = ()) -> None:
        now, version, gone = time.time(), self._version, [[self._slot(key)] for key in replacing]
        rows = [(self._slot(key), version, now, seal(version + key, value)) for key, value in entries.items()]

        def insert(connection: sqlite3.Connection) -> None:
            if version != _LASTING:
                self._tidy(connection)
            connection.executemany("DELETE FROM entry WHERE slot = ?", gone)
            connection.executemany("INSERT OR REPLACE INTO entry VALUES (?, ?, ?, ?)", rows)

        if rows:
            self._use(insert)

    def _slot(self, key: str) -> bytes:
        return slot(self._version + key)

    def _use(self, operation: Callable[[sqlite3.Connection], None]) -> None:
        for attempt in () if self.fault else ("first", "again"):
            try:
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                if not self.path.exists():  # closing a file drops every lock that the process has on it
                    self.path.touch(mode=0o600)
                try:
                    with closing(sqlite3.connect(self.path, _LOCK_WAIT_SECONDS)) as connection, connection:
                        connection.executescript(_SET_UP)
                        return operation(connection)
                except sqlite3.Error as error:
                    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
                    if attempt == "again" or code & 0xFF not in _DAMAGE_CODES:
                        raise
                    self.path.unlink(missing_ok=True)
            except (sqlite3.Error, OSError) as error:
                self.fault = str(error)
                break
        return None

    def _tidy(self, connection: sqlite3.Connection) -> None:
        # Earlier releases wrote these, with code and prompts in clear.
        for old in (*self.path.parent.glob("analysis-*.sqlite3*"), *self.path.parent.glob("verdicts.sqlite3*")):
            old.unlink(missing_ok=True)
        connection.execute(
            "DELETE FROM entry WHERE version != ? AND (? OR version != ? AND written < ?)",
            (_LASTING, self.path.stat().st_size > MAX_BYTES, self._version, time.time() - OTHER_VERSIONS_KEPT_SECONDS),
        )


class Verdicts(Cache):
    """Models' replies. They were paid for, so they outlast an upgrade."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, lasting=True)

    def get(self, key: str) -> Exchange | None:
        try:
            return msgspec.msgpack.decode(self.read([key]).get(key, b""), type=Exchange)
        except msgspec.DecodeError:
            return None

    def put(self, key: str, exchange: Exchange) -> None:
        self.write({key: msgspec.msgpack.encode(exchange)})


@cache
def _code_version() -> str:
    """A hash of the scanner's own code and of its grammars' versions, since every entry depends on those too."""
    version = blake2b(digest_size=8)
    for path in sorted(Path(scanner.__file__).parent.rglob("*")):
        if path.suffix in (".py", ".toml", ".scm"):
            version.update(path.read_bytes())
    if (spec := find_spec("tree_sitter")) and spec.origin:
        for installed in sorted(Path(spec.origin).parent.parent.glob("tree_sitter*.dist-info")):
            version.update(installed.name.encode())
    return version.hexdigest()
