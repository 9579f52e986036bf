"""Tar archives: plain, gzip, bzip2 or xz."""

import bz2
import gzip
import lzma
import tarfile
from collections.abc import Callable, Collection, Iterator
from typing import IO, cast

from flawdash.corpora.intake.members import READ_BYTES, Member, too_large_unpacked
from flawdash.site import limits
from scanner.model.errors import InputError

_HEADER_BYTES = 4 * limits.MIB  # of one member; macOS puts extended attributes there
_BLOCK_BYTES = 256 * 1024


class Tar:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def members(self) -> Iterator[Member]:
        for _, entry in self._entries():
            yield Member(entry.name + "/" * entry.isdir(), entry.size, _why_unread(entry))

    def read(self, wanted: Collection[int]) -> Iterator[tuple[int, bytes]]:
        for position, (archive, entry) in enumerate(self._entries()):
            if position in wanted and (stream := archive.extractfile(entry)):
                yield position, stream.read(READ_BYTES)

    def _entries(self) -> Iterator[tuple[tarfile.TarFile, tarfile.TarInfo]]:
        stream = _ForwardStream(_decompressed(self._file))
        with tarfile.TarFile(fileobj=cast(IO[bytes], stream), encoding="utf-8") as archive:
            while entry := archive.next():
                if entry.size < 0:
                    raise tarfile.ReadError("a size is negative")
                stream.allowance = 2 * READ_BYTES
                yield archive, entry
                stream.allowance = _HEADER_BYTES
                # `tarfile` would keep every header until it is closed.
                vars(archive).update(members=[], pax_headers={})
        # It also takes a damaged or missing header for the end, which would lose the files behind it unseen.
        if stream.last_read != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it ends too soon")
        stream.seek(stream.tell() + limits.MIB)  # past the padding, to the checksum of the compression


class _ForwardStream:
    """What `tarfile` needs of a file, with bounds: it reads a header of any declared size into memory."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read
        self._position = 0
        self.allowance = _HEADER_BYTES
        self.last_read = b""

    def read(self, size: int) -> bytes:
        self.allowance -= size
        if size < 0 or self.allowance < 0:
            raise InputError("the tar has a header that is too large to be a real one")
        self.last_read = self._take(size)
        return self.last_read

    def seek(self, position: int) -> None:
        if position < self._position:
            raise tarfile.ReadError("a member points backwards")
        while self._position < position and self._take(min(position - self._position, _BLOCK_BYTES)):
            pass

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return True

    def _take(self, size: int) -> bytes:
        data = self._read(size)
        self._position += len(data)
        if self._position > limits.UNPACKED_BYTES:
            raise too_large_unpacked()
        return data


def _decompressed(file: IO[bytes]) -> Callable[[int], bytes]:
    file.seek(0)
    magic = file.read(10)
    file.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file, mode="rb").read
    if magic.startswith(b"BZh") and magic.endswith(b"1AY&SY"):
        return bz2.BZ2File(file).read
    return _xz_reader(file) if magic.startswith(b"\xfd7zXZ") else file.read


def _xz_reader(file: IO[bytes]) -> Callable[[int], bytes]:
    """`lzma.open` has no bound on memory, and a file can ask for gigabytes."""
    decompressor = lzma.LZMADecompressor(memlimit=limits.XZ_MEMORY_BYTES)

    def read(size: int) -> bytes:
        data = b""
        while len(data) < size and not decompressor.eof:
            packed = file.read(_BLOCK_BYTES) if decompressor.needs_input else b""
            if decompressor.needs_input and not packed:
                raise EOFError("it ends too soon")
            data += decompressor.decompress(packed, size - len(data))
        return data

    return read


def _why_unread(entry: tarfile.TarInfo) -> str:
    if entry.issym():
        return "symbolic link"
    if entry.islnk():
        return "hard link"
    return "" if entry.isreg() and not entry.issparse() else "not a regular file"
