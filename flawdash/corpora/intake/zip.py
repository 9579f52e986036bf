"""Zip archives."""

import stat
import struct
import zipfile
import zlib
from collections.abc import Collection, Iterator
from typing import IO

from flawdash.corpora.intake.members import READ_BYTES, Member, too_many_members
from flawdash.site import limits
from scanner.model.errors import InputError

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_UNICODE_PATH = 0x7075
_DIRECTORY_ENTRY = b"PK\x01\x02"
_DIRECTORY_BYTES = 400 * limits.ARCHIVE_ENTRIES


class Zip:
    def __init__(self, file: IO[bytes]) -> None:
        counted = _DirectoryGuard(file)
        self._archive = zipfile.ZipFile(counted)
        self.comment = self._archive.comment
        counted.active = False

    def members(self) -> Iterator[Member]:
        for entry in self._archive.infolist():
            if entry.flag_bits & _ENCRYPTED:
                raise InputError("the zip is protected by a password; pack it again without one")
            # Python unpacks the other methods with no bound on memory.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError("the zip uses an unusual compression method; pack it again with Deflate, or as a tar")
            is_link = stat.S_ISLNK(entry.external_attr >> 16)
            yield Member(_name(entry), entry.file_size, "symbolic link" if is_link else "")

    def read(self, wanted: Collection[int]) -> Iterator[tuple[int, bytes]]:
        entries = self._archive.infolist()
        for position in sorted(wanted):
            with self._archive.open(entries[position]) as stream:
                yield position, stream.read(READ_BYTES)


class _DirectoryGuard:
    """`zipfile` loads the whole directory before anyone can count it, so count its entries as it is read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.active = True
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int = -1, /) -> bytes:
        if not self.active:
            return self._file.read(size)
        data = self._file.read(min(size, _DIRECTORY_BYTES + 1))
        if len(data) > _DIRECTORY_BYTES or data.count(_DIRECTORY_ENTRY) > limits.ARCHIVE_ENTRIES:
            raise too_many_members()
        return data


def _name(entry: zipfile.ZipInfo) -> str:
    """Finder writes UTF-8 and does not say so. Explorer writes a code page, and 7-Zip adds the true name to that."""
    if entry.flag_bits & _UTF8_NAME:
        return entry.filename
    written = entry.orig_filename.encode("cp437")
    try:
        return (_unicode_path(entry.extra, written) or written).decode()
    except UnicodeDecodeError:
        return written.decode("cp850")  # agrees with cp437 on accented letters, and has more of them


def _unicode_path(extra: bytes, written: bytes) -> bytes | None:
    while len(extra) >= 4:
        kind, length = struct.unpack("<HH", extra[:4])
        field, extra = extra[4 : 4 + length], extra[4 + length :]
        if kind == _UNICODE_PATH and field[:5] == struct.pack("<BL", 1, zlib.crc32(written)):
            return field[5:]
    return None
