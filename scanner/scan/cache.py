"""The incremental cache: parsed files, links, summaries and verdicts, each under a hash of all that it depends on.

It can only ever save time. Whatever goes wrong with it, the scan works the result out again.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

import msgspec

import scanner

T = TypeVar("T")

MAX_BYTES = 2 << 30  # a larger cache starts afresh
OTHER_VERSIONS_KEPT_SECONDS = 7 * 24 * 3600
_LOCK_WAIT_SECONDS = 30
_DAMAGE_CODES = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR}


class Cache:
    """A `Memo` on disk that several processes may share. Writes wait in memory until `save`."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / f"analysis-{_code_version()}.sqlite3"
        self.was_empty = not self.path.exists()
        self.fault = ""  # why it could not be used
        self._connection: sqlite3.Connection | None = None
        self._unsaved: dict[str, bytes] = {}
        with suppress(OSError):
            self._tidy()

    def get(self, key: str, type: type[T]) -> T | None:
        data = self.get_encoded(key)
        return None if data is None else _decoder(type).decode(data)  # type: ignore[arg-type]

    def put(self, key: str, value: object) -> None:
        self._unsaved[key] = msgspec.msgpack.encode(value)

    def get_encoded(self, key: str) -> bytes | None:
        if key in self._unsaved:
            return self._unsaved[key]
        if self.fault:
            return None
        try:
            row = self._connected().execute("SELECT value, checksum FROM entry WHERE key = ?", (key,)).fetchone()
        except (sqlite3.Error, OSError) as error:
            self._recover(error)
            return None
        return row[0] if row and isinstance(row[0], bytes) and row[1] == _checksum(key, row[0]) else None

    def put_encoded(self, key: str, data: bytes) -> None:
        self._unsaved[key] = data

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Locks the file once for many reads. Other scans' writes wait meanwhile, so the block must be short."""
        with suppress(sqlite3.Error, OSError):  # a read will meet the fault too, and deal with it
            self._connected().execute("BEGIN")
        try:
            yield
        finally:
            self._disconnect()

    def save(self) -> None:
        """Write what is new, and let go of the file: a connection must not be open across a fork."""
        rows = [(key, data, _checksum(key, data)) for key, data in self._unsaved.items()]
        self._unsaved.clear()
        for _ in range(2):  # once more after a damaged file was removed
            try:
                if rows and not self.fault:
                    with self._connected() as connection:
                        connection.executemany("INSERT OR REPLACE INTO entry VALUES (?, ?, ?)", rows)
                break
            except (sqlite3.Error, OSError) as error:
                self._recover(error)
        self._disconnect()

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(mode=0o600)  # it holds source code
            self._connection = sqlite3.connect(self.path, _LOCK_WAIT_SECONDS, isolation_level="IMMEDIATE")
            self._connection.executescript(
                "PRAGMA synchronous = OFF;"
                "CREATE TABLE IF NOT EXISTS entry (key TEXT PRIMARY KEY, value BLOB, checksum INTEGER)"
            )
        return self._connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _recover(self, error: Exception) -> None:
        self._disconnect()
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR if isinstance(error, sqlite3.Error) else 0)
        try:
            if code & 0xFF not in _DAMAGE_CODES:
                raise error
            self.path.unlink(missing_ok=True)
        except (sqlite3.Error, OSError) as cause:
            self.fault = str(cause)

    def _tidy(self) -> None:
        for path in self.path.parent.glob("analysis-*.sqlite3"):
            status = path.stat()
            unused = path != self.path and time.time() - status.st_mtime > OTHER_VERSIONS_KEPT_SECONDS
            if unused or status.st_size > MAX_BYTES:
                path.unlink(missing_ok=True)


def _checksum(key: str, data: bytes) -> int:
    return crc32(data, crc32(key.encode()))


@cache
def _decoder(type: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(type)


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
